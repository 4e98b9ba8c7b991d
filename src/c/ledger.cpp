// Shelves, budgets and reports.

#include <memory>
#include <sstream>

#include <larder/ledger/detail/entry.hpp>
#include <larder/ledger/report.hpp>

#include "c/status.hpp"

namespace larder::c {
namespace {

struct PushedShelf {
  PushedShelf(const char* path, std::unique_ptr<PushedShelf>& innermost)
      : scope(path), outer(std::move(innermost)) {}

  ShelfScope scope;
  const detail::ShelfNode* node = detail::current_scope();
  std::unique_ptr<PushedShelf> outer;
};

thread_local std::unique_ptr<PushedShelf> innermost_shelf;

}  // namespace
}  // namespace larder::c

int larder_push_shelf(const char* path) {
  using namespace larder::c;
  return guarded([&] {
    innermost_shelf = std::make_unique<PushedShelf>(given(path, "path"), innermost_shelf);
  });
}

int larder_pop_shelf() {
  using namespace larder::c;
  return guarded([] {
    if (!innermost_shelf)
      throw larder::UsageError("this larder_pop_shelf matches no larder_push_shelf of its thread");
    if (innermost_shelf->node != larder::detail::current_scope())
      throw larder::UsageError("cannot pop a shelf while a later larder::ShelfScope lives");
    innermost_shelf = std::move(innermost_shelf->outer);
  });
}

int larder_shelf_usage(const char* path, int place, larder_usage* usage) {
  using namespace larder::c;
  return guarded([&] {
    const larder::Where where = where_of(place);
    const larder::Shelf shelf = larder::shelf(given(path, "path"));
    const larder::Usage now = shelf.usage(where);
    *given(usage, "usage") = {now.live, now.peak, now.count, shelf.budget(where)};
  });
}

int larder_set_budget(const char* path, int place, size_t bytes) {
  using namespace larder::c;
  return guarded([&] { larder::shelf(given(path, "path")).set_budget(where_of(place), bytes); });
}

int larder_report(int format, const char** text) {
  using namespace larder::c;
  return guarded([&] {
    given(text, "text");
    if (format < LARDER_TEXT || format > LARDER_HTML)
      refuse_code("a format", format, "larder_text, _json or _html");
    std::ostringstream out;
    larder::report(out, static_cast<larder::ReportFormat>(format));
    thread_local std::string kept;
    kept = std::move(out).str();
    *text = kept.c_str();
  });
}

int larder_save_report(const char* path) {
  return larder::c::guarded([&] { larder::save_report(larder::c::given(path, "path")); });
}
