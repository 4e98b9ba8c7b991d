#include "ledger/refusal.hpp"

#include "core/immortal.hpp"
#include "core/system/fork.hpp"
#include "core/text.hpp"
#include "ledger/failure.hpp"
#include "ledger/report/render.hpp"
#include "ledger/run.hpp"
#include "ledger/state.hpp"

namespace larder {
namespace {

constexpr std::size_t listed_holders = 5;
// A handler that always asks for a retry must not hang the program.
constexpr int most_attempts = 1000;

struct Handler {
  detail::Mutex mutex;
  OutOfMemoryHandler function;
};

thread_local bool inside_handler = false;

bool ask_handler(const OutOfMemory& refusal) {
  auto& handler = detail::immortal<Handler>();
  std::unique_lock lock(handler.mutex);
  const OutOfMemoryHandler function = handler.function;
  lock.unlock();
  if (!function || inside_handler) return false;
  inside_handler = true;
  const std::unique_ptr<bool, void (*)(bool*)> leave(&inside_handler,
                                                     [](bool* flag) { *flag = false; });
  return function(refusal);
}

}  // namespace

OutOfMemoryHandler set_out_of_memory_handler(OutOfMemoryHandler handler) {
  auto& known = detail::immortal<Handler>();
  const std::scoped_lock lock(known.mutex);
  return std::exchange(known.function, std::move(handler));
}

std::string detail::budget_obstacle(std::string_view shelf, Where where, std::size_t budget,
                                    std::size_t live) {
  const bool has_variable = shelf.empty() && (where == Where::host || where == Where::device);
  const char* const variable = !has_variable          ? "LARDER_BUDGETS"
                               : where == Where::host ? "LARDER_LIMIT_HOST"
                                                      : "LARDER_LIMIT_DEVICE";
  return concat(shelf.empty() ? "the root shelf" : "the shelf " + quote(shelf), " holds ",
                format_size(live), " of its budget of ", format_size(budget),
                ". Free Views on it, or raise the budget with set_budget or ", variable);
}

void detail::refuse(const Request& request, std::string_view obstacle) {
  const Report taken = take_report({.has_names = false});
  std::string message =
      concat("cannot allocate ", format_size(request.bytes), " (", request.bytes, " bytes) of ",
             name_of(request.where), " memory for ", quote(request.label), ": ", obstacle, '.');
  if (const auto holders = views_at(taken, request.where, When::end); !holders.empty()) {
    message += "\nThe largest holders:\n" + view_lines(taken, holders, listed_holders);
  }
  for (const Report::Pool& pool : taken.pools) {
    message += concat("\nThe ", pool.name, " pool has ",
                      format_size(pool.stats.reserved - pool.stats.live), " idle.");
  }
  add_to_trace({.kind = TraceKind::refuse,
                .where = request.where,
                .bytes = request.bytes,
                .label = shorten(request.label)});
  throw OutOfMemory(message);
}

bool detail::should_retry(const OutOfMemory& refusal, int attempt) {
  if (attempt < most_attempts && ask_handler(refusal)) return true;
  LedgerState& state = ledger_state_unchecked();
  {
    const std::scoped_lock lock(state.mutex);
    state.last_refusal = refusal.what();
  }
  note_failure(std::string(refused_memory));
  save_configured_report();
  return false;
}

}  // namespace larder
