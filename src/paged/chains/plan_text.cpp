// What `Chain::plan` says.

#include <larder/core/size.hpp>

#include "core/text.hpp"
#include "paged/chains/schedule.hpp"
#include "paged/chains/slider.hpp"

namespace larder::detail {
namespace {

struct Moved {
  std::size_t loaded = 0;
  std::size_t stored = 0;
};

std::string counted(std::size_t count, std::string_view one, std::string_view many) {
  return concat(count, ' ', count == 1 ? one : many);
}

std::string loops_text(std::size_t first, std::size_t last) {
  return first == last ? concat("loop ", first + 1) : concat("loops ", first + 1, " to ", last + 1);
}

std::size_t own_bytes(const Field& field, const SectionSet& set) {
  return set.count(field.own) * field.element;
}

class PassText {
 public:
  PassText(const Round& round, const Bearings& bearings, const Pass& pass)
      : round_(round), bearings_(bearings), pass_(pass) {}

  /// `held` has, by field, what windows that are kept will have by then.
  Moved moved(std::vector<SectionSet>& held) const {
    Moved moved;
    for (std::size_t number = 0; number < pass_.views.size(); ++number) {
      const Pass::View& view = pass_.views[number];
      if (!view.resident) continue;
      SectionSet lacking = view.flow.loaded;
      lacking.subtract(held[number]);
      moved.loaded += own_bytes(round_.fields[number], lacking);
      held[number].add(view.flow.loaded);
      held[number].add(view.flow.written);
    }
    const std::vector<Section> ranges = ranges_of(round_, pass_.parts);
    const Tiles parts(tiling(), bearings_, ranges);
    for (std::int64_t column = 0; column < parts.columns(); ++column) {
      const std::vector<Flow> flows = column_flows(round_, pass_, parts, column);
      for (std::size_t number = 0; number < pass_.views.size(); ++number) {
        const Field& field = round_.fields[number];
        const Pass::View& view = pass_.views[number];
        if (view.resident || !view.track.is_touched) continue;
        const Itinerary itinerary(field, view, bearings_.of_fields[number], parts, column,
                                  flows[number]);
        moved.loaded += own_bytes(field, itinerary.transfers().loaded);
        moved.stored += own_bytes(field, itinerary.transfers().stored);
      }
    }
    return moved;
  }

  std::string shape() const {
    if (pass_.is_plain_loop()) return "as a loop of its own";
    const std::vector<Section> ranges = ranges_of(round_, pass_.parts);
    const Tiles parts(pass_.parts, bearings_, ranges);
    std::string text =
        counted(static_cast<std::size_t>(parts.columns() * parts.counts()[0]), "part", "parts");
    if (parts.columns() != 1) text += concat(" in ", parts.columns(), " columns");
    if (pass_.has_boxes) text += ", with transfers beside the kernels";
    for (const Tiling& band : pass_.bands) {
      const Tiles blocks(
          band, bearings_,
          std::span(ranges).subspan(band.first_step - pass_.parts.first_step, band.shifts.size()));
      if (blocks.columns() * blocks.counts()[0] == 1) continue;
      text += concat(
          "\n  ",
          loops_text(round_.steps[band.first_step].link, round_.steps[band.end_step() - 1].link),
          " in blocks of ");
      text += std::to_string(blocks.extent(0));
      const std::size_t cut_axes = blocks.counts()[2] > 1 ? 3 : blocks.counts()[1] > 1 ? 2 : 1;
      for (std::size_t axis = 1; axis < cut_axes; ++axis)
        text += concat(" x ", blocks.extent(axis));
    }
    return text;
  }

 private:
  const Tiling& tiling() const { return pass_.is_plain_loop() ? whole_ : pass_.parts; }

  const Round& round_;
  const Bearings& bearings_;
  const Pass& pass_;
  Tiling whole_{pass_.parts.first_step, pass_.parts.shifts, uncut};
};

SectionSet held_by(const Field& field) {
  if (field.array == nullptr || is_empty(field.own)) return {};
  const Residence::Lock lock(field.array->residence());
  SectionSet held(field.own);
  held.subtract(field.array->residence().lacking(field.own));
  return held;
}

// A loop of its own keeps the windows that it finds, and is taken to stream the rest.
Moved moved_alone(const Script& script, std::size_t link, const std::vector<SectionSet>& held) {
  Moved moved;
  for (const Touch& touch : script.step(link).touches) {
    const Field& field = script.fields()[touch.field];
    SectionSet lacking(touch.box);
    lacking.subtract(held[touch.field]);
    if (field.array == nullptr) continue;
    if (touch.access != Access::overwrite) moved.loaded += own_bytes(field, lacking);
    if (touch.writes()) moved.stored += own_bytes(field, lacking);
  }
  return moved;
}

std::string ghosts_text(const Round& round) {
  std::string text;
  for (const Field& field : round.fields) {
    Axes widths;
    for (const Reach reach : field.given) widths.push_back(reach.width);
    if (std::ranges::count(widths, 0U) == std::ssize(widths)) continue;
    text += concat(field.share() != nullptr ? "exchange of " : "ghosts of ", quote(field.name()),
                   ", ", format_extents(widths), " deep\n");
  }
  return text;
}

}  // namespace

std::string Schedule::text() const {
  std::vector<SectionSet> held;
  for (const Field& field : script_.fields()) held.push_back(held_by(field));
  std::string text;
  std::size_t passes = 0;
  Moved total;
  const auto add = [&](std::size_t first, std::size_t last, const std::string& shape, Moved moved) {
    text += concat("pass ", ++passes, ": ", loops_text(first, last), "; loads ",
                   format_size(moved.loaded), ", stores ", format_size(moved.stored), "; ", shape,
                   '\n');
    total = {total.loaded + moved.loaded, total.stored + moved.stored};
  };
  for (std::size_t number = 0; number < rounds_.size(); ++number) {
    const Round& round = rounds_[number];
    if (round.is_alone) {
      add(round.first_link, round.first_link,
          concat(quote(script_.loop(round.first_link).label), " runs alone, since ", round.cause),
          moved_alone(script_, round.first_link, held));
      continue;
    }
    text += ghosts_text(round);
    for (const Pass& pass : plans_[number]->passes) {
      const PassText described(round, plans_[number]->bearings, pass);
      const std::size_t first = round.steps[pass.parts.first_step].link;
      add(first, round.steps[pass.parts.end_step() - 1].link, described.shape(),
          pass.views.empty() ? moved_alone(script_, first, held) : described.moved(held));
      if (!pass.cause.empty()) text += "cut: " + pass.cause + '\n';
    }
    if (!round.cause.empty()) text += "cut: " + round.cause + '\n';
  }
  return concat(counted(script_.size(), "loop", "loops"), " in ", counted(passes, "pass", "passes"),
                "; loads ", format_size(total.loaded), ", stores ", format_size(total.stored), '\n',
                text);
}

}  // namespace larder::detail
