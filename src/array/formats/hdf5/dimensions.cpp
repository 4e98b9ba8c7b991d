// The names and lengths that dimension scales give to a dataset's axes.

#include "array/formats/hdf5/library.hpp"

namespace larder::detail::hdf5 {
namespace {

bool is_scale(hid_t dataset) {
  return read_attribute(dataset, "CLASS") == Attribute("DIMENSION_SCALE");
}

hobj_ref_t reference_to(hid_t dataset) {
  hobj_ref_t reference = 0;
  checked(H5Rcreate(&reference, dataset, ".", H5R_OBJECT, -1));
  return reference;
}

std::vector<double> numbers_of(hid_t dataset, const char* attribute) {
  const std::optional<Attribute> found = read_attribute(dataset, attribute);
  return found ? numbers_in(*found) : std::vector<double>();
}

std::vector<std::string> labels_of(hid_t dataset) {
  const Attribute labels = read_attribute(dataset, "DIMENSION_LABELS").value_or("");
  if (const auto* const one = std::get_if<std::string>(&labels.value())) return {*one};
  const auto* const many = std::get_if<std::vector<std::string>>(&labels.value());
  return many != nullptr ? *many : std::vector<std::string>();
}

}  // namespace

bool is_bare_dimension(hid_t dataset) {
  const Attribute name = read_attribute(dataset, "NAME").value_or("");
  const auto* const text = std::get_if<std::string>(&name.value());
  return text != nullptr && text->starts_with("This is a netCDF dimension but not");
}

Dimensions::Dimensions(hid_t file) {
  const std::vector<std::string> names = links_in(file);
  const bool is_netcdf = H5Aexists(file, "_NCProperties") > 0;
  for (const std::string& name : names) {
    const std::optional<Id> dataset = open_as(H5I_DATASET, file, name);
    if (!dataset || !is_scale(*dataset)) continue;
    std::array<hsize_t, H5S_MAX_RANK> extents{};
    std::array<hsize_t, H5S_MAX_RANK> most{};
    checked(H5Sget_simple_extent_dims(Id(H5Dget_space(*dataset)), extents.data(), most.data()));
    const std::vector<double> number = numbers_of(*dataset, "_Netcdf4Dimid");
    const bool is_bare = is_bare_dimension(*dataset);
    const bool is_unlimited = most[0] == H5S_UNLIMITED;
    scales_.try_emplace(
        reference_to(*dataset),
        Scale{name.substr(name.rfind('/') + 1), is_bare && is_unlimited ? 0 : extents[0],
              is_netcdf || is_bare || !number.empty(), is_unlimited});
    if (!number.empty()) by_number_[number[0]] = reference_to(*dataset);
  }
  const auto grows = [](const Scale& scale) { return scale.is_netcdfs && scale.is_unlimited; };
  if (std::ranges::none_of(scales_, [&](const auto& each) { return grows(each.second); })) return;
  for (const std::string& name : names) {
    const std::optional<Id> dataset = open_as(H5I_DATASET, file, name);
    if (!dataset || is_bare_dimension(*dataset)) continue;
    const std::vector<std::size_t> extents = extents_of(Id(H5Dget_space(*dataset)));
    const std::vector<hobj_ref_t> used = scales_of(*dataset);
    for (std::size_t axis = 0; axis < used.size(); ++axis) {
      const auto scale = scales_.find(used[axis]);
      if (scale != scales_.end() && grows(scale->second))
        scale->second.extent = std::max(scale->second.extent, extents[axis]);
    }
  }
}

bool Dimensions::are_used_by(hid_t dataset) {
  return H5Aexists(dataset, "DIMENSION_LIST") > 0 || H5Aexists(dataset, "DIMENSION_LABELS") > 0 ||
         is_scale(dataset);
}

// A scale cannot have scales, so netCDF numbers the other axes of a coordinate variable.
std::vector<hobj_ref_t> Dimensions::scales_of(hid_t dataset) const {
  std::vector<hobj_ref_t> used(extents_of(Id(H5Dget_space(dataset))).size());
  if (used.empty()) return used;
  if (is_scale(dataset)) {
    const std::vector<double> numbers = numbers_of(dataset, "_Netcdf4Coordinates");
    for (std::size_t axis = 1; axis < std::min(numbers.size(), used.size()); ++axis) {
      if (by_number_.contains(numbers[axis])) used[axis] = by_number_.at(numbers[axis]);
    }
    used[0] = reference_to(dataset);
    return used;
  }
  if (H5Aexists(dataset, "DIMENSION_LIST") <= 0) return used;
  const Id attribute(H5Aopen(dataset, "DIMENSION_LIST", H5P_DEFAULT));
  std::vector<hvl_t> lists(used.size());
  if (std::cmp_not_equal(H5Sget_simple_extent_npoints(Id(H5Aget_space(attribute))), used.size()) ||
      H5Aread(attribute, Id(H5Tvlen_create(H5T_STD_REF_OBJ)), lists.data()) < 0)
    return used;
  for (std::size_t axis = 0; axis < used.size(); ++axis) {
    if (lists[axis].len != 0) used[axis] = *static_cast<const hobj_ref_t*>(lists[axis].p);
    H5free_memory(lists[axis].p);
  }
  return used;
}

std::vector<Dimensions::Axis> Dimensions::of(hid_t dataset) const {
  const std::vector<std::size_t> extents = extents_of(Id(H5Dget_space(dataset)));
  const std::vector<hobj_ref_t> used = scales_of(dataset);
  std::vector<std::string> labels = labels_of(dataset);
  labels.resize(extents.size());
  std::vector<Axis> axes;
  for (std::size_t axis = 0; axis < extents.size(); ++axis) {
    const auto found = scales_.find(used[axis]);
    const Scale scale = found != scales_.end() ? found->second : Scale();
    const bool is_longer = scale.is_netcdfs && scale.is_unlimited && scale.extent > extents[axis];
    const bool fits = !scale.name.empty() && (is_longer || scale.extent == extents[axis]);
    axes.push_back(fits ? Axis{scale.name, scale.extent} : Axis{labels[axis], extents[axis]});
  }
  return axes;
}

}  // namespace larder::detail::hdf5
