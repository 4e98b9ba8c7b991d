#include <larder/dlpack.hpp>

#include <gmock/gmock.h>

#include <numeric>
#include <optional>
#include <thread>

namespace {

using larder::Where;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;
namespace kind = larder::detail::tensor_kind;

template <class Data, class Layout = Kokkos::LayoutRight>
using OnHost = Kokkos::View<Data, Layout, larder::HostSpace>;

std::size_t live_on_host() { return larder::pool_stats(Where::host).live; }

std::vector<std::int64_t> list_of(const std::int64_t* first, int count) {
  return {first, first + count};
}

TEST(Lending, ASubviewKeepsItsBlockUntilTheDeleterIsCalled) {
  const std::size_t before = live_on_host();
  std::optional whole = OnHost<float***, Kokkos::LayoutLeft>("dlpack/whole", 4, 5, 6);
  (*whole)(2, 3, 1) = 7;
  DLManagedTensor* const lent =
      larder::to_dlpack(Kokkos::subview(*whole, Kokkos::pair(1, 4), 3, Kokkos::ALL));
  whole.reset();
  EXPECT_GT(live_on_host(), before);

  const DLTensor& tensor = lent->dl_tensor;
  EXPECT_EQ(tensor.device.device_type, kDLCPU);
  EXPECT_THAT((std::array<int, 3>{tensor.dtype.code, tensor.dtype.bits, tensor.dtype.lanes}),
              ElementsAre(kDLFloat, 32, 1));
  EXPECT_THAT(list_of(tensor.shape, tensor.ndim), ElementsAre(3, 6));
  EXPECT_THAT(list_of(tensor.strides, tensor.ndim), ElementsAre(1, 20));
  EXPECT_EQ(static_cast<const float*>(tensor.data)[21], 7);
  EXPECT_EQ((larder::from_dlpack<OnHost<const float**, Kokkos::LayoutStride>>(tensor)(1, 1)), 7);
  std::thread(lent->deleter, lent).join();
  EXPECT_EQ(live_on_host(), before);
}

TEST(Lending, ADeviceViewAndAScalarComeBackAsThemselves) {
  const Kokkos::View<int*, larder::DeviceSpace> line("dlpack/line", 9);
  const OnHost<bool> flag("dlpack/flag");
  const std::array lent{larder::to_dlpack(line), larder::to_dlpack(flag)};
  EXPECT_EQ(larder::from_dlpack<Kokkos::View<int*>>(lent[0]->dl_tensor).data(), line.data());
  EXPECT_EQ(larder::from_dlpack<OnHost<bool>>(lent[1]->dl_tensor).data(), flag.data());
  EXPECT_EQ(line.use_count(), 2);
  for (DLManagedTensor* const each : lent) each->deleter(each);
  EXPECT_EQ(line.use_count(), 1);
}

TEST(Lending, AnUnmanagedViewIsRefused) {
  bool value = false;
  const auto lend = [&] { return larder::to_dlpack(OnHost<bool>(&value)); };
  EXPECT_THAT(lend, ThrowsMessage<larder::UsageError>(HasSubstr("unmanaged")));
}

// Two rows of three doubles, which count from 1, in C order.
class Borrowing : public testing::Test {
 protected:
  Borrowing() { std::iota(values.begin(), values.end(), 0.0); }

  template <class View = OnHost<double**>>
  void expect_refusal(const char* words) {
    const auto borrow = [&] { larder::from_dlpack<View>(tensor); };
    EXPECT_THAT(borrow, ThrowsMessage<larder::UsageError>(HasSubstr(words)));
    tensor = sound;
  }

  std::array<double, 8> values{};
  std::array<std::int64_t, 2> shape{2, 3};
  std::array<std::int64_t, 2> strides{};
  const DLTensor sound{values.data(), {kDLCPU, 0}, 2, {kDLFloat, 64, 1}, shape.data(), nullptr, 8};
  DLTensor tensor = sound;
};

TEST_F(Borrowing, NullStridesAreCOrderAndTheOffsetCounts) {
  EXPECT_EQ(larder::from_dlpack<OnHost<double**>>(tensor)(1, 0), 4);
  EXPECT_EQ(larder::from_dlpack<OnHost<double* [3]>>(tensor)(1, 2), 6);
  EXPECT_EQ((larder::from_dlpack<OnHost<double**, Kokkos::LayoutStride>>(tensor)(1, 1)), 5);
  expect_refusal<OnHost<double**, Kokkos::LayoutLeft>>("(3, 1), and LayoutLeft needs (1, 2)");
}

TEST_F(Borrowing, StridesThatMeanNothingAreIgnored) {
  shape = {1, 3};
  strides = {-5, 1};
  tensor.strides = strides.data();
  EXPECT_EQ((larder::from_dlpack<OnHost<double**, Kokkos::LayoutLeft>>(tensor)(0, 2)), 3);
  shape = {3, 0};
  tensor.data = nullptr;
  const auto empty = larder::from_dlpack<OnHost<double**>>(tensor);
  EXPECT_EQ(empty.extent(0), 3U);
  EXPECT_EQ(empty.size(), 0U);
}

TEST_F(Borrowing, AWrongTypeRankOrAddressIsRefused) {
  tensor.dtype.bits = 32;
  expect_refusal("float32, and the View's float64");
  tensor.dtype.code = kDLUInt;
  expect_refusal("uint64");
  tensor.dtype.code = 200;
  expect_refusal("type 200 of 64 bits");
  tensor.dtype.lanes = 4;
  expect_refusal("float64 in 4 lanes");
  tensor.ndim = -1;
  expect_refusal("rank -1, and the View 2");
  tensor.shape = nullptr;
  expect_refusal("shape is null");
  tensor.data = nullptr;
  expect_refusal("data is null");
  tensor.byte_offset = 4;
  expect_refusal("byte_offset of 4");
  tensor.byte_offset = ~std::uint64_t{7};
  expect_refusal("overflows");
  tensor.device.device_type = kDLCUDA;
  expect_refusal("CUDA device 0, and the View in host memory");
  tensor.device.device_type = kDLVulkan;
  expect_refusal("device of type 7");
}

TEST_F(Borrowing, WrongExtentsOrStridesAreRefused) {
  using Strided = OnHost<double**, Kokkos::LayoutStride>;
  const auto with = [&](std::int64_t first, std::int64_t second) {
    strides = {first, second};
    tensor.strides = strides.data();
  };
  with(4, 1);
  expect_refusal("(4, 1), and LayoutRight needs (3, 1)");
  with(0, 1);
  expect_refusal<Strided>("stride 0");
  with(std::int64_t{1} << 62, 1);
  expect_refusal<Strided>("overflow");
  with(2, 1);
  EXPECT_EQ((larder::from_dlpack<OnHost<const double**, Kokkos::LayoutStride>>(tensor)(1, 0)), 3);
  expect_refusal<Strided>("overlap");
  shape = {3, 2};
  expect_refusal<OnHost<double* [3]>>("axis 1 has 2 elements, and the View's 3");
  shape = {-1, 2};
  expect_refusal("negative extent");
  shape = {std::int64_t{1} << 32, std::int64_t{1} << 32};
  expect_refusal("overflow");
}

TEST(Devices, EachBackendTakesOnlyMemoryThatItsSpaceCanUse) {
  const auto taken = [](const kind::Kinds& kinds, Where where, int id = 1) {
    double value = 0;
    const larder::detail::TensorType type{kDLFloat, 64};
    std::vector<int> found;
    for (int each = 0; each < 20; ++each) {
      try {
        larder::detail::check_tensor({&value, {each, id}, 0, type},
                                     {type, 8, {}, {}, true, where, 1, kinds});
        found.push_back(each);
      } catch (const larder::UsageError&) {
        continue;
      }
    }
    return found;
  };
  const auto on_host = ElementsAre(kDLCPU, kDLCUDAHost, kDLROCMHost, kDLCUDAManaged);
  for (const Where where : larder::all_places) EXPECT_THAT(taken(kind::of_cpu, where), on_host);
  EXPECT_THAT(taken(kind::of_cuda, Where::host), on_host);
  EXPECT_THAT(taken(kind::of_cuda, Where::device), ElementsAre(kDLCUDA, kDLCUDAManaged));
  EXPECT_THAT(taken(kind::of_cuda, Where::device, 0), ElementsAre(kDLCUDAManaged));
  EXPECT_THAT(taken(kind::of_cuda, Where::unified), ElementsAre(kDLCUDAManaged));
  EXPECT_THAT(taken(kind::of_cuda, Where::pinned), ElementsAre(kDLCUDAHost));
  EXPECT_THAT(taken(kind::of_hip, Where::device), ElementsAre(kDLROCM));
  EXPECT_THAT(taken(kind::of_hip, Where::pinned), ElementsAre(kDLROCMHost));
  EXPECT_THAT(taken(kind::of_hip, Where::unified), ElementsAre());
  EXPECT_THAT(taken(kind::of_sycl, Where::pinned), ElementsAre());
}

#ifdef DLPACK_MAJOR_VERSION
TEST(Versioned, ATensorSaysWhetherItIsOnlyRead) {
  const OnHost<int*> line("dlpack/line", 3);
  const std::array lent{larder::to_dlpack_versioned(line),
                        larder::to_dlpack_versioned(OnHost<const int*>(line))};
  EXPECT_EQ(larder::from_dlpack<OnHost<int*>>(*lent[0]).data(), line.data());
  EXPECT_EQ(larder::from_dlpack<OnHost<const int*>>(*lent[1]).data(), line.data());
  EXPECT_THROW(larder::from_dlpack<OnHost<int*>>(*lent[1]), larder::UsageError);
  ++lent[0]->version.major;
  EXPECT_THROW(larder::from_dlpack<OnHost<int*>>(*lent[0]), larder::UsageError);
  for (DLManagedTensorVersioned* const each : lent) each->deleter(each);
  EXPECT_EQ(line.use_count(), 1);
}
#endif

}  // namespace
