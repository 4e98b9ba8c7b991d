#pragma once

#include <hdf5.h>

#include "array/formats/array_file.hpp"

// What the files of the HDF5 module share.
namespace larder::detail::hdf5 {

/// The library prints its errors unless told not to.
class Silence {
 public:
  Silence() {
    H5Eget_auto2(H5E_DEFAULT, &printer_, &argument_);
    H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
  }
  Silence(const Silence&) = delete;
  Silence& operator=(const Silence&) = delete;
  ~Silence() { H5Eset_auto2(H5E_DEFAULT, printer_, argument_); }

 private:
  H5E_auto2_t printer_ = nullptr;
  void* argument_ = nullptr;
};

/// Throws the library's last error as a `FormatError`.
[[noreturn]] void throw_last_error();

template <class Result>
Result checked(Result result) {
  if (result < 0) throw_last_error();
  return result;
}

class Id {
 public:
  explicit Id(hid_t id) : id_(checked(id)) {}
  Id(Id&& other) noexcept : id_(std::exchange(other.id_, -1)) {}
  Id& operator=(Id&& other) noexcept {
    std::swap(id_, other.id_);
    return *this;
  }
  ~Id() {
    const Silence silence;
    if (id_ >= 0) H5Idec_ref(id_);
  }
  operator hid_t() const { return id_; }  // NOLINT(google-explicit-constructor)

 private:
  hid_t id_;
};

/// The extents of a dataspace.
std::vector<std::size_t> extents_of(hid_t space);
/// Every link below the root.
std::vector<std::string> links_in(hid_t file);
/// Empty if it cannot be opened as that kind of object.
std::optional<Id> open_as(H5I_type_t kind, hid_t file, const std::string& name);
/// What a call that takes a buffer and its size, and returns the length, has to say.
std::string text_from(const std::function<ssize_t(char*, std::size_t)>& call);

/// A stored type as it is read into memory.
struct MemoryType {
  Id id;
  ElementType number;
  std::vector<std::size_t> shape{};  ///< Of an element that is an array.
};
/// Throws `FormatError` unless it, or its field, is numbers.
MemoryType memory_type_of(hid_t stored, const std::string& field = "");

/// Reads `count` strings of a stored type through `read`, which takes a memory type and a buffer.
std::vector<std::string> read_strings(hid_t stored, hid_t space,
                                      const std::function<herr_t(hid_t, void*)>& read);
/// Empty if it is absent, or neither numbers nor text.
std::optional<Attribute> read_attribute(hid_t object, const char* name);
/// Those that are the user's.
Attributes read_attributes(hid_t object);

/// netCDF-4 keeps each dimension as a dataset, whose values mean nothing unless it is a variable.
bool is_bare_dimension(hid_t dataset);

/// The dimension scales of a file.
class Dimensions {
 public:
  explicit Dimensions(hid_t file);

  struct Axis {
    std::string name;
    std::size_t extent = 0;  ///< In netCDF, that of the longest variable on an unlimited one.
  };
  static bool are_used_by(hid_t dataset);
  std::vector<Axis> of(hid_t dataset) const;

 private:
  struct Scale {
    std::string name;
    std::size_t extent = 0;
    bool is_netcdfs = false;
    bool is_unlimited = false;
  };
  /// Zero for an axis that has none.
  std::vector<hobj_ref_t> scales_of(hid_t dataset) const;

  std::map<hobj_ref_t, Scale> scales_;
  std::map<double, hobj_ref_t> by_number_;
};

/// The files that a virtual dataset reads. The library takes a missing one for the fill value.
class Sources {
 public:
  /// Throws a `FormatError` that names one that is missing.
  explicit Sources(hid_t dataset, int depth = 0);
  void require_present(const Section& section) const;

 private:
  struct Source {
    std::filesystem::path path;
    std::optional<Section> bounds;
  };
  std::vector<Source> all_;
};

/// Gives the library decoders for those of a dataset's filters that it has no plug-in for.
void provide_filters(hid_t creation);

/// While one lives, those decoders know what the chunks of this thread's dataset must come to.
class ExpectedChunks {
 public:
  ExpectedChunks(hid_t creation, std::size_t bytes);
  ExpectedChunks(const ExpectedChunks&) = delete;
  ExpectedChunks& operator=(const ExpectedChunks&) = delete;
  ~ExpectedChunks();

  /// Throws what a decoder has met, if anything.
  void rethrow() const;

  std::size_t most;
  std::size_t least = 0;
  std::exception_ptr failure;
};

}  // namespace larder::detail::hdf5
