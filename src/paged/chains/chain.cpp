// A chain while it is pending.

#include <larder/core/error.hpp>
#include <larder/core/messages.hpp>

#include "core/text.hpp"
#include "paged/chains/schedule.hpp"

namespace larder::detail {

Links::~Links() {
  if (!links_.empty() && std::uncaught_exceptions() <= exceptions_at_first_link_) {
    say_and_fail_at_exit(concat("a chain was dropped before its loops had run, from ",
                                quote(links_.front()->loop().label),
                                " on; call run() or cancel() on it"));
  }
  cancel();
}

void Links::add(std::unique_ptr<Link> link) {
  const Loop& loop = link->loop();
  const std::vector<Operand> operands = operands_of(loop);
  for (const OrdinaryDeclaration& each : link->ordinary)
    check_footprint(loop, each.declared, each.label, each.shape.size());
  for (const Operand& operand : operands)
    operand.array().array().standing().require_settled(operand.array().name(),
                                                       !operand.is_written(), this);
  if (links_.empty()) exceptions_at_first_link_ = std::uncaught_exceptions();
  links_.push_back(std::move(link));
  for (const Operand& operand : operands) {
    if (std::ranges::count(promised_, &operand.array()) == 0) promised_.push_back(&operand.array());
    operand.array().array().standing().promise(this, operand.is_written());
  }
}

void Links::discard(const ArrayHandle& view) {
  if (!links_.empty()) discards_.push_back({view, links_.size()});
}

std::string Links::plan() const {
  return links_.empty() ? "0 loops\n" : Schedule(links_, discards_, block_bytes).text();
}

void Links::run() {
  withdraw();
  const std::vector<std::unique_ptr<Link>> links = std::exchange(links_, {});
  const std::vector<Discard> discards = std::exchange(discards_, {});
  if (!links.empty()) Schedule(links, discards, block_bytes).run();
}

void Links::cancel() noexcept {
  withdraw();
  links_.clear();
  discards_.clear();
}

void Links::withdraw() noexcept {
  for (PagedArray* const array : promised_) {
    if (array->is_open()) array->array().standing().withdraw(this);
  }
  promised_.clear();
}

}  // namespace larder::detail
