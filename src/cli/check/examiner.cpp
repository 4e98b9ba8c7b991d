#include "cli/check/examiner.hpp"

#include <sys/wait.h>

#include <cstring>

#include "check/protocol.hpp"
#include "core/text.hpp"

namespace larder::cli {
namespace {

constexpr std::size_t most_output = 8192;

std::string how_it_ended(int status) {
  return WIFEXITED(status) ? detail::concat("exited with status ", WEXITSTATUS(status))
                           : detail::concat("was ended by signal ", WTERMSIG(status), " (",
                                            ::strsignal(WTERMSIG(status)), ')');
}

}  // namespace

Examiner::Examiner(Plan plan, CheckOutcome& outcome,
                   std::function<void(const CheckOutcome::Trial&)> on_result,
                   std::function<bool()> is_interrupted)
    : plan_(std::move(plan)),
      outcome_(outcome),
      on_result_(std::move(on_result)),
      is_interrupted_(std::move(is_interrupted)),
      end_of_all_(Clock::now() + plan_.for_all) {
  for (const std::string_view name : check::trial_names)
    outcome_.trials.push_back({std::string(name)});
}

void Examiner::run() {
  while (run_once() && next_ < outcome_.trials.size() && Clock::now() < end_of_all_) {
  }
  while (next_ < outcome_.trials.size()) on_result_(outcome_.trials[next_++]);
}

bool Examiner::run_once() {
  const std::size_t first = next_;
  std::vector<std::string> words{plan_.program, plan_.is_short ? "short" : "full"};
  words.insert(words.end(), check::trial_names.begin() + first, check::trial_names.end());
  WatchedProgram program(words, plan_.folder);
  begun_ = Clock::now();
  while (const auto line = program.next_line(std::min(begun_ + plan_.for_each, end_of_all_))) {
    if (line->starts_with(check::prefix)) {
      take_news(detail::split(std::string_view(*line).substr(check::prefix.size()), "\t"));
    } else if (!line->empty()) {
      keep_output(*line);
    }
    if (is_interrupted_()) break;
  }
  if (is_interrupted_()) {
    outcome_.problem = "the check was interrupted";
    return false;
  }
  const std::optional<int> status = program.status();
  const std::string end =
      status
          ? how_it_ended(*status)
          : detail::concat("was stopped after ",
                           std::chrono::round<std::chrono::seconds>(Clock::now() - begun_).count(),
                           " s; --timeout allows more");
  if (is_in_trial_) {
    end_trial(status ? "crashed" : "hung", "it " + end);
    return true;
  }
  const bool has_said_wrong =
      std::ranges::count(outcome_.trials, "wrong", &CheckOutcome::Trial::result) != 0;
  if (next_ == first) {
    outcome_.problem = "Kokkos did not start: its program " + end +
                       ". A build for a GPU needs a machine that has one, and its driver";
  } else if (next_ < outcome_.trials.size() || !status || !WIFEXITED(*status) ||
             (*status != 0 && !has_said_wrong)) {
    outcome_.problem = "after its last trial, the program " + end;
  }
  return false;
}

void Examiner::take_news(const std::vector<std::string_view>& fields) {
  const std::string_view kind = fields.front();
  const auto text = [&](std::size_t i) { return std::string(i < fields.size() ? fields[i] : ""); };
  if (kind == "fact" && next_ == 0) {
    outcome_.facts.emplace_back(text(1), text(2));
  } else if (kind == "timing") {
    outcome_.timings.push_back(
        {text(1), text(2), std::atof(text(3).c_str()), std::atof(text(4).c_str())});
  } else if (kind == "begin" && next_ < outcome_.trials.size()) {
    is_in_trial_ = true;
    begun_ = Clock::now();
  } else if ((kind == "right" || kind == "wrong") && is_in_trial_) {
    end_trial(text(0), text(1));
  }
}

void Examiner::keep_output(std::string_view line) {
  std::string& output = outcome_.output;
  output += detail::printable(line.substr(0, most_output / 8)) + '\n';
  while (output.size() > most_output) output.erase(0, output.find('\n') + 1);
}

void Examiner::end_trial(std::string result, std::string detail) {
  CheckOutcome::Trial& trial = outcome_.trials[next_++];
  trial.result = std::move(result);
  trial.detail = std::move(detail);
  trial.seconds = std::chrono::duration<double>(Clock::now() - begun_).count();
  begun_ = Clock::now();
  is_in_trial_ = false;
  on_result_(trial);
}

}  // namespace larder::cli
