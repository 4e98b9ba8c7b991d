#pragma once

#include <iterator>

#include <larder/core/size.hpp>
#include <larder/paged/detail/cached_rows.hpp>

namespace larder {

struct Batching {
  std::size_t batch_rows = 256;
  /// With the epoch's number it fixes the order, which is the same on every machine.
  std::uint64_t seed = 0;
  bool shuffle = true;
  /// With zero, any row may follow any other, which for Zarr data larger than its cache costs a
  /// page for each row. Otherwise the features' pages are shuffled, and then the rows within each
  /// window of this many. An epoch then loads each page once, if the cache holds two windows.
  std::size_t window_pages = 0;
};

namespace detail {

/// The order of the rows in each epoch. It is computed, not stored.
class RowOrder {
 public:
  /// Throws `UsageError` if the Views differ in their rows, or a batch would be empty.
  RowOrder(const ArrayHandle& features, const ArrayHandle& labels, const Batching& batching);

  std::size_t batches() const { return divide_up(rows_, batching_.batch_rows); }
  std::vector<std::int64_t> batch(std::uint64_t epoch, std::size_t number) const;

 private:
  Batching batching_;
  std::uint64_t rows_;
  std::uint64_t page_rows_;
};

}  // namespace detail

/// Features and labels with one row for each sample, in seeded shuffled mini-batches. An epoch has
/// each row once; its last batch may be short.
template <class Features, class Labels>
class Dataset {
 public:
  using execution_space = typename Features::memory_space::execution_space;

  /// Pooled Views in the spaces of the paged ones, which stay valid as long as they are held.
  struct Batch {
    Kokkos::View<typename Features::held_type::non_const_data_type, Kokkos::LayoutRight,
                 typename Features::memory_space>
        features;
    Kokkos::View<typename Labels::held_type::non_const_data_type, Kokkos::LayoutRight,
                 typename Labels::memory_space>
        labels;
    std::vector<std::int64_t> rows;  ///< Where each came from.

    std::size_t size() const { return rows.size(); }
  };

  class Epoch;

  Dataset(const Features& features, const Labels& labels, const Batching& batching = {},
          const execution_space& exec = {})
      : features_(features),
        labels_(labels),
        order_(features.handle(), labels.handle(), batching),
        exec_(exec) {}

  std::size_t size() const { return features_.extent(0); }
  std::size_t batch_count() const { return order_.batches(); }

  /// For a range-based loop. It may outlive the Dataset.
  Epoch epoch(std::uint64_t number) const { return {*this, number}; }

  /// One batch of an epoch, while the host starts to read the pages of the next. Fences, and
  /// throws what fails.
  Batch batch(std::uint64_t epoch_number, std::size_t number) const {
    Batch made;
    made.rows = order_.batch(epoch_number, number);
    fill(made.features, features_, made.rows);
    fill(made.labels, labels_, made.rows);
    const bool is_last = number + 1 == batch_count();
    const std::vector<std::int64_t> next =
        order_.batch(epoch_number + (is_last ? 1 : 0), is_last ? 0 : number + 1);
    detail::read_rows_ahead(features_.handle(), next);
    detail::read_rows_ahead(labels_.handle(), next);
    features_.check();
    labels_.check();
    return made;
  }

 private:
  template <class View, class Table>
  void fill(View& view, const Table& table, const std::vector<std::int64_t>& rows) const {
    Kokkos::LayoutRight layout(rows.size());
    for (std::size_t axis = 1; axis < Table::rank(); ++axis)
      layout.dimension[axis] = table.extent(axis);
    view = View(Kokkos::view_alloc(Kokkos::WithoutInitializing, "larder/batch"), layout);
    detail::gather_keeping_pages(exec_, view, table, rows);
  }

  Features features_;
  Labels labels_;
  detail::RowOrder order_;
  execution_space exec_;
};

template <class Features, class Labels>
class Dataset<Features, Labels>::Epoch {
 public:
  struct Iterator {
    const Epoch* epoch;
    std::size_t number;

    Batch operator*() const { return epoch->data_.batch(epoch->number_, number); }
    Iterator& operator++() {
      ++number;
      return *this;
    }
    bool operator==(const Iterator&) const = default;
  };

  Epoch(const Dataset& data, std::uint64_t number) : data_(data), number_(number) {}
  Iterator begin() const { return {this, 0}; }
  Iterator end() const { return {this, data_.batch_count()}; }

 private:
  Dataset data_;
  std::uint64_t number_;
};

}  // namespace larder
