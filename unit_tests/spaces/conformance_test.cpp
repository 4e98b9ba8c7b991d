#include "spaces/conformance.hpp"

#include <Kokkos_Graph.hpp>

namespace larder::test {

using Kokkos::View;

template <class Data, class Layout, class Space, class... Extents>
std::vector<int> zeros_and_strides(Extents... extents) {
  const View<Data, Layout, Space> view("shape", extents...);
  std::vector<int> result = values_of(view);
  for (std::size_t axis = 0; axis != sizeof...(extents); ++axis) {
    result.push_back(static_cast<int>(view.stride(axis)));
  }
  number(
      View<int*, Space>(view.data(), view.span()));  // The next View must be zeroed all the same.
  return result;
}

template <class Layout, class Space>
Values ranks() {
  return {values_of(View<int, Layout, Space>("scalar")),
          zeros_and_strides<int*, Layout, Space>(5),
          zeros_and_strides<int**, Layout, Space>(5, 3),
          zeros_and_strides<int** [2], Layout, Space>(5, 3),
          zeros_and_strides<int****, Layout, Space>(5, 3, 2, 2),
          zeros_and_strides<int*****, Layout, Space>(5, 3, 2, 2, 2),
          zeros_and_strides<int******, Layout, Space>(5, 3, 2, 2, 2, 2),
          zeros_and_strides<int*******, Layout, Space>(5, 3, 2, 2, 2, 2, 2),
          zeros_and_strides<int********, Layout, Space>(5, 3, 2, 2, 2, 2, 2, 2)};
}

template <class Space>
std::vector<Values> layouts() {
  const View<int**, Kokkos::LayoutStride, Space> strided("strided",
                                                         Kokkos::LayoutStride(3, 8, 4, 2));
  return {ranks<Kokkos::LayoutLeft, Space>(),
          ranks<Kokkos::LayoutRight, Space>(),
          {values_of(strided)}};
}

TYPED_TEST(Conformance, EveryLayoutAndRank) { EXPECT_AS_STOCK(layouts); }

template <class Space>
Values subviews_and_mirrors() {
  View<int**, Kokkos::LayoutRight, Space> whole("whole", 6, 4);
  number(whole);
  const auto row = Kokkos::subview(whole, 2, Kokkos::ALL);
  Kokkos::deep_copy(Kokkos::subview(whole, std::pair(1, 4), 1), -1);
  const auto copied = Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace(), whole);
  const auto host = Kokkos::create_mirror(whole);
  Kokkos::deep_copy(host, whole);
  const bool same = Kokkos::create_mirror_view(whole).data() == whole.data();
  whole = {};  // The subview keeps the memory.
  const View<int*, Space> other("other", 24);
  return {values_of(row), values_of(copied), values_of(host), {same}};
}

TYPED_TEST(Conformance, SubviewsAndMirrors) { EXPECT_AS_STOCK(subviews_and_mirrors); }

template <class Space, class Other>
void expect_round_trips() {
  const View<int*, Space> here("here", 1000);
  const View<int*, Other> there("there", 1000);
  const View<int*, Space> back("back", 1000);
  number(here);
  Kokkos::deep_copy(there, here);
  Kokkos::deep_copy(back, there);
  EXPECT_EQ(values_of(back), values_of(here));
  const Exec exec;
  Kokkos::deep_copy(here, 5);
  Kokkos::deep_copy(exec, there, here);
  Kokkos::deep_copy(exec, back, there);
  exec.fence();
  EXPECT_THAT(values_of(back), testing::Each(5));
}

template <class Space, class... Others>
void expect_round_trips_with() {
  (expect_round_trips<Space, Others>(), ...);
  (expect_round_trips<Space, typename Others::stock_space>(), ...);
}

TYPED_TEST(Conformance, DeepCopyInAllDirections) {
  expect_round_trips_with<TypeParam, DeviceSpace, UnifiedSpace, PinnedSpace, HostSpace>();
}

template <class Space>
Values resizes() {
  View<int**, Kokkos::LayoutLeft, Space> view("resized", 3, 4);
  number(view);
  Kokkos::resize(view, 5, 2);
  Values result{values_of(view)};
  Kokkos::realloc(view, 2, 7);
  result.push_back(values_of(view));
  Kokkos::resize(view, 0, 7);
  result.push_back({static_cast<int>(view.size()), static_cast<int>(view.label().size())});
  return result;
}

TYPED_TEST(Conformance, ResizeAndRealloc) { EXPECT_AS_STOCK(resizes); }

TYPED_TEST(Conformance, ViewsOfViews) {
  using Inner = View<int*, TypeParam>;
  const View<Inner*, HostSpace> outer(Kokkos::view_alloc("outer", Kokkos::SequentialHostInit), 3);
  for (int i = 0; i < 3; ++i) outer(i) = Inner("inner", i + 1);
  number(outer(2));
  EXPECT_THAT(values_of(outer(2)), testing::ElementsAre(1, 2, 3));
}

struct Counted {
  int* destroyed = nullptr;
  int value = 42;
  KOKKOS_FUNCTION ~Counted() {
    if (destroyed != nullptr) Kokkos::atomic_add(destroyed, value);
  }
};

template <class Space>
std::vector<int> constructs_and_destroys() {
  const View<int*, Space> destroyed("destroyed", 1);
  {
    const View<Counted*, Space> elements("elements", 10);
    int* const counter = destroyed.data();
    Kokkos::parallel_for(
        Kokkos::RangePolicy<typename Space::execution_space>(0, 10),
        KOKKOS_LAMBDA(int i) { elements(i).destroyed = counter; });
  }
  return values_of(destroyed);
}

TYPED_TEST(Conformance, NonTrivialElements) {
  EXPECT_THAT(constructs_and_destroys<TypeParam>(), testing::ElementsAre(420));
}

template <std::size_t alignment>
struct alignas(alignment) Aligned {
  char byte;
};

TYPED_TEST(Conformance, OverAlignedElements) {
  const View<char*, TypeParam> odd("odd", 300);
  const View<Aligned<128>*, TypeParam> line("line", 3);
  const View<Aligned<4096>*, TypeParam> page("page", 3);
  EXPECT_EQ(reinterpret_cast<std::uintptr_t>(line.data()) % 128, 0U);
  EXPECT_EQ(reinterpret_cast<std::uintptr_t>(page.data()) % 4096, 0U);
}

template <class Space>
Values c_style() {
  auto* pointer = static_cast<int*>(Kokkos::kokkos_malloc<Space>("raw", 8 * sizeof(int)));
  number(View<int*, Space>(pointer, 8));
  pointer = static_cast<int*>(Kokkos::kokkos_realloc<Space>(pointer, MiB));
  const auto kept = values_of(View<int*, Space>(pointer, 8));
  Kokkos::kokkos_free<Space>(pointer);
  Kokkos::kokkos_free<Space>(nullptr);
  return {kept, {Kokkos::kokkos_malloc<Space>(0) == nullptr}};
}

TYPED_TEST(Conformance, KokkosMalloc) { EXPECT_AS_STOCK(c_style); }

template <class Space>
struct Doubler {
  View<int*, Space> view;
  KOKKOS_FUNCTION void operator()(int i) const { view(i) *= 2; }
};

template <class Space>
std::vector<int> replays_a_graph() {
  using Own = typename Space::execution_space;
  const View<int*, Space> view("in a graph", 9);
  number(view);
  const auto build = [&](const auto& root) {
    root.then_parallel_for(Kokkos::RangePolicy<Own>(0, 9), Doubler<Space>{view});
  };
#if KOKKOS_VERSION >= 50100
  auto graph =
      Kokkos::Experimental::create_graph(Kokkos::Experimental::get_device_handle(Own()), build);
#else
  auto graph = Kokkos::Experimental::create_graph(Own(), build);
#endif
  graph.submit(Own());
  graph.submit(Own());
  return values_of(view);
}

TYPED_TEST(Conformance, Graphs) {
  EXPECT_AS_STOCK(replays_a_graph);
  EXPECT_EQ(replays_a_graph<TypeParam>().back(), 36);
}

template <class Space>
std::vector<std::string> tool_events() {
  namespace tools = Kokkos::Tools::Experimental;
  static std::vector<std::string> events;
  static const void* allocated = nullptr;
  events.clear();
  const tools::EventSet before = tools::get_callbacks();
  tools::set_allocate_data_callback([](Kokkos::Tools::SpaceHandle space, const char* label,
                                       const void* address, std::uint64_t bytes) {
    allocated = address;
    events.push_back(std::string(space.name) + " " + label + " " + std::to_string(bytes));
  });
  tools::set_deallocate_data_callback([](Kokkos::Tools::SpaceHandle space, const char* label,
                                         const void* address, std::uint64_t bytes) {
    events.push_back(std::string(space.name) + " ~" + label + " " + std::to_string(bytes) +
                     (address == allocated ? "" : " elsewhere"));
  });
  {
    const View<double*, Space> view("seen", 100);
  }
  Kokkos::kokkos_free<Space>(Kokkos::kokkos_malloc<Space>("raw", 77));
  tools::set_callbacks(before);
  return events;
}

TYPED_TEST(Conformance, ToolEvents) {
  EXPECT_AS_STOCK(tool_events);
  EXPECT_EQ(tool_events<TypeParam>().size(), 4U);
}

}  // namespace larder::test
