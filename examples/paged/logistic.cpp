// Logistic regression by stochastic gradient descent, on shuffled batches of two files.
//
// usage: larder_logistic FEATURES.npy LABELS.npy [EPOCHS]

#include <larder/larder.hpp>

#include "run.hpp"

namespace logistic {

using Features = larder::PagedView<const double**>;
using Labels = larder::PagedView<const double*>;
using Table = Kokkos::View<double**, Kokkos::LayoutRight>;
using Vector = Kokkos::View<double*>;

/// One step down the gradient. Returns how many of the batch the weights got right before it.
int descend(const Vector& weights, const Table& x, const Vector& y) {
  const Kokkos::View<double*, larder::DeviceSpace> errors("errors", y.size());
  int right = 0;
  Kokkos::parallel_reduce(
      "predict", y.size(),
      KOKKOS_LAMBDA(std::size_t i, int& count) {
        double score = 0;
        for (std::size_t d = 0; d < weights.size(); ++d) score += weights(d) * x(i, d);
        errors(i) = 1 / (1 + Kokkos::exp(-score)) - y(i);
        count += Kokkos::abs(errors(i)) < 0.5 ? 1 : 0;
      },
      right);
  Kokkos::parallel_for(
      "descend", weights.size(), KOKKOS_LAMBDA(std::size_t d) {
        for (std::size_t i = 0; i < y.size(); ++i)
          weights(d) -= 0.5 * errors(i) * x(i, d) / static_cast<double>(y.size());
      });
  return right;
}

// The same batches, picked out of arrays that are all in memory.
Vector in_core(const Features& features, const Labels& labels,
               const std::vector<std::vector<std::int64_t>>& batches) {
  const std::size_t width = features.extent(1);
  std::vector<double> all_x(features.size());
  std::vector<double> all_y(labels.size());
  features.read(features.box(), all_x.data());
  labels.read(labels.box(), all_y.data());
  const Vector weights("weights", width);
  for (const auto& rows : batches) {
    const Kokkos::View<double**, Kokkos::LayoutRight, Kokkos::HostSpace> x("x", rows.size(), width);
    const Kokkos::View<double*, Kokkos::HostSpace> y("y", rows.size());
    for (std::size_t i = 0; i < rows.size(); ++i) {
      std::copy_n(all_x.begin() + rows[i] * static_cast<std::int64_t>(width), width, &x(i, 0));
      y(i) = all_y[static_cast<std::size_t>(rows[i])];
    }
    const Vector::memory_space space;
    descend(weights, Kokkos::create_mirror_view_and_copy(space, x),
            Kokkos::create_mirror_view_and_copy(space, y));
  }
  return weights;
}

bool run(const example::Arguments& arguments) {
  const larder::Paging paging{.page_bytes = 64 << 10, .cache_bytes = 1 << 20};
  const auto features = Features::open_file(arguments.text(0), paging, {.convert = true});
  const auto labels = Labels::open_file(arguments.text(1), paging, {.convert = true});
  const larder::Dataset data(features, labels, {.batch_rows = 500, .seed = 1, .window_pages = 8});

  const Vector weights("weights", features.extent(1));
  std::vector<std::vector<std::int64_t>> batches;
  for (std::size_t epoch = 0; epoch < arguments.number(2, 3); ++epoch) {
    double right = 0;
    for (const auto& batch : data.epoch(epoch)) {
      right += descend(weights, batch.features, batch.labels);
      batches.push_back(batch.rows);
    }
    std::cout << "epoch " << epoch << ": accuracy " << right / static_cast<double>(data.size())
              << '\n';
  }
  std::cout << features.stats().bytes_read << " bytes read\n";

  const auto found = Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace(), weights);
  const auto expected =
      Kokkos::create_mirror_view_and_copy(Kokkos::HostSpace(), in_core(features, labels, batches));
  return std::equal(found.data(), found.data() + found.size(), expected.data());
}

}  // namespace logistic

int main(int argc, char** argv) {
  return example::run(argc, argv, "FEATURES.npy LABELS.npy [EPOCHS]", logistic::run);
}
