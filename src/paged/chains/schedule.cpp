#include "paged/chains/schedule.hpp"

#include "core/text.hpp"
#include "paged/chains/sweep.hpp"
#include "paged/loops/planner.hpp"

namespace larder::detail {
namespace {

bool has_regions(const Round& round) {
  return std::ranges::any_of(round.steps, [](const ChainStep& step) {
    return std::ranges::any_of(step.touches, [](const Touch& touch) {
      return touch.declared->region && touch.along != everywhere;
    });
  });
}

// Asks each region about every block that will run. One that strays from the even motion that was
// taken for it counts as its whole box from then on.
bool distrust_wrong_regions(Round& round, const RoundPlan& plan) {
  std::vector<Touch*> wrong;
  const auto ask = [&](std::size_t number, const Section& iterations) {
    ChainStep& step = round.steps[number];
    for (Touch& touch : step.touches) {
      if (!touch.declared->region || touch.along == everywhere) continue;
      const Section box =
          touched_by(*touch.declared, round.fields[touch.field].shape, step.in_kernel(iterations));
      if (!contains(touch.over(iterations), overlap(box, touch.box)) &&
          std::ranges::count(wrong, &touch) == 0)
        wrong.push_back(&touch);
    }
  };
  for (const Pass& pass : plan.passes) {
    if (pass.is_plain_loop()) continue;
    const std::vector<Section> all = ranges_of(round, pass.parts);
    const Tiles parts(pass.parts, plan.bearings, all);
    for (std::int64_t column = 0; column < parts.columns(); ++column) {
      for (std::int64_t row = 0; row < parts.counts()[0]; ++row)
        for_each_block(pass, plan.bearings, parts.ranges_within(parts.tile(column, row)), ask);
    }
  }
  for (Touch* const touch : wrong) touch->along = everywhere;
  return !wrong.empty();
}

}  // namespace

Schedule::Schedule(std::span<const std::unique_ptr<Link>> links,
                   std::span<const Links::Discard> discards, std::optional<std::size_t> block_bytes)
    : script_(links), block_bytes_(block_bytes) {
  Repeats repeats(script_, [&] { return !is_at_hand(script_, block_bytes); });
  bool fits = true;
  try {
    make_rounds(repeats, discards);
  } catch (const NoRoom&) {
    fits = false;
  }
  if (repeats.give_up_ghosts_unless(fits)) make_rounds(repeats, discards);
}

void Schedule::make_rounds(const Repeats& repeats, std::span<const Links::Discard> discards) {
  rounds_ = repeats.rounds();
  find_dead(script_, discards, rounds_);
  plans_.clear();
  for (Round& round : rounds_)
    plans_.push_back(round.is_alone ? nullptr
                                    : plan_with_true_regions(round, {0, 1, block_bytes_}));
}

std::shared_ptr<const RoundPlan> Schedule::plan_with_true_regions(
    Round& round, const PassOptions& options) const {
  for (;;) {
    std::shared_ptr<const RoundPlan> plan = plan_round(script_, round, options);
    if (!has_regions(round) || !distrust_wrong_regions(round, *plan)) return plan;
  }
}

void Schedule::require_sound_inputs() const {
  for (std::size_t number = 0; number < script_.fields().size(); ++number) {
    const Field& field = script_.fields()[number];
    if (field.array == nullptr || !field.array->array().standing().is_spoiled()) continue;
    SectionSet overwritten;
    for (std::size_t link = 0; link < script_.size(); ++link) {
      const ChainStep& step = script_.step(link);
      for (const Touch& touch : step.touches) {
        if (touch.field != number || touch.access == Access::overwrite) continue;
        SectionSet read(with_sources(*touch.declared, field.shape, step.range));
        read.subtract(overwritten);
        for (const Section& piece : read) field.array->require_sound(piece);
      }
      for (const Touch& touch : step.touches) {
        if (touch.field == number && touch.access == Access::overwrite) overwritten.add(touch.box);
      }
    }
  }
}

void Schedule::run_alone(std::size_t number) {
  Link& link = script_.link(number);
  try {
    run_loop(link.loop(), [&](const Part& part) {
      has_begun_ = true;
      link.launch(part);
    });
    link.loop().queue->fence();
  } catch (...) {
    throw Culprit(number, std::nullopt);
  }
}

// What a cache may take is an estimate, as other threads allocate and pools fragment.
void Schedule::run_round(std::size_t number) {
  constexpr std::size_t most_caution = 256;
  Round& round = rounds_[number];
  std::vector<Origin> origins(round.fields.begin(), round.fields.end());
  for (const auto stage : {&Origin::ask_for_ghosts, &Origin::receive_ghosts}) {
    for (std::size_t field = 0; field < origins.size(); ++field) {
      try {
        (origins[field].*stage)();
      } catch (...) {
        throw Culprit(round.first_link, field);
      }
    }
  }
  PassOptions options{0, 1, block_bytes_};
  std::shared_ptr<const RoundPlan> plan = plans_[number];
  for (std::size_t next = 0; next < plan->passes.size();) {
    const Pass& pass = plan->passes[next++];
    const std::size_t link = round.steps[pass.parts.first_step].link;
    if (pass.is_plain_loop()) {
      run_alone(link);
      continue;
    }
    try {
      std::optional<Sweep> sweep(std::in_place, script_, round, plan->bearings, pass, origins);
      try {
        sweep->allocate();
      } catch (const OutOfMemory&) {
        if (options.caution == most_caution) throw;
        sweep.reset();
        options = {pass.parts.first_step, 2 * options.caution, block_bytes_};
        plan = plan_with_true_regions(round, options);
        next = 0;
        continue;
      }
      sweep->run(has_begun_);
    } catch (const std::exception&) {
      throw Culprit(link, std::nullopt);
    }
  }
}

// An error that is not Larder's is kept inside the one that names the loop.
void Schedule::fail(std::size_t link, std::optional<std::size_t> field) const {
  std::string message = "a chain failed at " + script_.name_of(link);
  if (field) message += ", with the View " + quote(script_.fields()[*field].name());
  const auto spoil = [&](std::string_view cause) {
    message = concat(message, ": ", cause);
    for (std::size_t number = 0; number < script_.size(); ++number) {
      for (const Touch& touch : script_.step(number).touches) {
        PagedArray* const array = script_.fields()[touch.field].array;
        if (array == nullptr) continue;
        array->note_failure_thrown();
        if (has_begun_ && touch.writes()) array->array().standing().spoil(touch.box, message);
      }
    }
    return message;
  };
  try {
    throw;
  } catch (const OutOfMemory& error) {
    throw OutOfMemory(spoil(error.what()));
  } catch (const UsageError& error) {
    throw UsageError(spoil(error.what()));
  } catch (const std::exception& error) {
    std::throw_with_nested(PagingError(spoil(error.what())));
  } catch (...) {
    std::throw_with_nested(PagingError(spoil("an exception of an unknown type")));
  }
}

void Schedule::run() {
  require_sound_inputs();
  try {
    for (std::size_t number = 0; number < rounds_.size(); ++number)
      rounds_[number].is_alone ? run_alone(rounds_[number].first_link) : run_round(number);
  } catch (const Culprit& culprit) {
    try {
      culprit.rethrow_nested();
    } catch (...) {
      fail(culprit.link, culprit.field);
    }
  }
  for (std::size_t link = 0; link < script_.size(); ++link) script_.link(link).deliver();
}

}  // namespace larder::detail
