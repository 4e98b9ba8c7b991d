#include "array/array.hpp"

#include <algorithm>
#include <cstring>

#include <larder/core/error.hpp>
#include <larder/core/size.hpp>

#include "array/npy.hpp"
#include "core/text.hpp"

namespace larder::detail {

Array::Array(Plan plan)
    : plan_(std::move(plan)),
      bytes_(array_bytes(name(), info().shape, info().type.bytes)),
      row_bytes_(std::max(info().type.bytes, array_bytes(name(), std::span(info().shape).subspan(1),
                                                         info().type.bytes))),
      page_bytes_(std::min(plan_.page_bytes, largest_page) / row_bytes_ * row_bytes_) {
  if (page_bytes_ == 0) {
    throw UsageError(concat("a page of ", quote(name()), " must hold a whole ",
                            info().shape.size() > 1 ? "row" : "element", " of ", row_bytes_,
                            " bytes, but page_bytes is ", plan_.page_bytes,
                            row_bytes_ > largest_page ? " and no page can exceed 1 GiB"
                                                      : "; raise Paging::page_bytes"));
  }
  if (std::ranges::count(plan_.fill, std::byte{0}) == std::ssize(plan_.fill)) plan_.fill.clear();
  if (!plan_.tiers) return;
  claim_ = plan_.tiers->claim(name());
  if (!claim_) {
    throw UsageError(concat(quote(name()),
                            " exists in the store already; choose another name, or "
                            "remove it with Store::erase"));
  }
}

void Array::abandon() {
  claim_.reset();
  if (plan_.tiers) plan_.tiers->erase_tag(name());
}

std::size_t Array::page_count() const { return divide_up(bytes_, page_bytes_); }

std::size_t Array::bytes_of(std::size_t page) const {
  return std::min(page_bytes_, bytes_ - page * page_bytes_);
}

Tiers::Found Array::find(std::size_t page) const {
  Tiers::Found found = plan_.tiers ? plan_.tiers->find(key(page)) : Tiers::Found();
  if (found && found->size() != bytes_of(page)) {
    throw StoreError(concat("its blob has ", found->size(), " bytes, not ", bytes_of(page)));
  }
  return found;
}

void Array::read_origin(std::size_t page, std::size_t offset, std::span<std::byte> out) const {
  if (plan_.source) {
    const std::size_t begin = page * page_bytes_ + offset;
    const std::size_t first_row = begin / row_bytes_;
    const std::size_t rows = divide_up(begin + out.size(), row_bytes_) - first_row;
    if (rows * row_bytes_ == out.size()) {
      plan_.source->read(first_row, rows, out);
      return;
    }
    std::vector<std::byte> whole_rows(rows * row_bytes_);
    plan_.source->read(first_row, rows, whole_rows);
    std::memcpy(out.data(), &whole_rows[begin % row_bytes_], out.size());
  } else if (plan_.fill.empty()) {
    std::memset(out.data(), 0, out.size());
  } else {
    std::memcpy(out.data(), plan_.fill.data(), plan_.fill.size());
    for (std::size_t done = plan_.fill.size(); done < out.size(); done *= 2) {
      std::memcpy(&out[done], out.data(), std::min(done, out.size() - done));
    }
  }
}

void Array::read(std::size_t page, std::size_t offset, std::span<std::byte> out) const {
  if (const auto found = find(page)) {
    found.read(offset, out);
  } else {
    read_origin(page, offset, out);
  }
}

void Array::write(std::size_t page, std::size_t offset, std::span<const std::byte> bytes) const {
  plan_.tiers->patch(key(page), bytes_of(page), offset, bytes,
                     [&](std::span<std::byte> whole) { read_origin(page, 0, whole); });
}

void Array::read_ahead(std::size_t page) const {
  if (const auto found = find(page)) {
    found->read_ahead();
  } else if (plan_.source) {
    plan_.source->read_ahead(page * page_bytes_ / row_bytes_, bytes_of(page) / row_bytes_);
  }
}

Array::Offer Array::offer(std::size_t page, std::byte* staging) const {
  const auto found = find(page);
  if (found && found->pinned()) return {found->memory(), found.lease()};
  if (!found && !plan_.source && plan_.fill.empty()) return {};
  if (found) {
    found.read(0, {staging, bytes_of(page)});
  } else {
    read_origin(page, 0, {staging, bytes_of(page)});
  }
  return {staging};
}

std::shared_ptr<Version> Array::draft(std::size_t page) const {
  return plan_.tiers->draft(key(page), bytes_of(page));
}

void Array::commit(std::size_t page, const std::shared_ptr<Version>& draft) const {
  plan_.tiers->commit(key(page), draft);
}

void Array::save(const std::filesystem::path& path, const PageSource& read_page) const {
  if (lowercase(path.extension().native()) != ".npy") {
    throw UsageError(concat("cannot save ", quote(name()), " as ", quote(path.native()),
                            ": the name must end in .npy"));
  }
  Replacement out(path);
  const std::string header = npy_header(info());
  out.file().write(0, std::as_bytes(std::span(header)));
  std::vector<std::byte> buffer(std::min(page_bytes_, bytes_));
  for (std::size_t page = 0; page < page_count(); ++page) {
    const std::span bytes = std::span(buffer).first(bytes_of(page));
    read_page(page, bytes);
    out.file().write(header.size() + page * page_bytes_, bytes);
  }
  out.commit();
}

}  // namespace larder::detail
