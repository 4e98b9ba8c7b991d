#include <iostream>

#include <larder/core/error.hpp>
#include <larder/core/size.hpp>

#include "cli/arrays/contents.hpp"
#include "cli/arrays/progress.hpp"
#include "cli/commands.hpp"
#include "cli/json_output.hpp"
#include "core/text.hpp"
#include "store/home/keys.hpp"

namespace larder::cli {
namespace {

// Reads `count` pieces, and notes those that fail.
detail::Verdict try_each(std::size_t count, Progress& progress,
                         const std::function<void(std::size_t)>& read) {
  detail::Verdict verdict{count, {}};
  for (std::size_t i = 0; i < count; ++i) {
    try {
      read(i);
    } catch (const Error& error) {
      verdict.problems.emplace_back(error.what());
    }
    progress(static_cast<double>(i + 1) / static_cast<double>(count));
  }
  return verdict;
}

detail::Verdict verdict_on(const Content& content) {
  using namespace detail;
  Progress progress("verifying " + shown_name(content));
  if (content.blobs) {
    const std::vector<BlobName> names = content.blobs->list();
    return try_each(names.size(), progress, [&](std::size_t i) { content.blobs->load(names[i]); });
  }
  if (content.file) {
    const ArrayInfo& info = content.file->info();
    const Grid blocks(info.shape,
                      grow_block(info.shape, content.file->unit(), info.type.bytes, 4 * MiB),
                      c_order(info.shape.size()), info.type.bytes);
    return try_each(blocks.page_count(), progress, [&](std::size_t block) {
      Bytes bytes(blocks.bytes_of(block));
      content.file->read({blocks.strided_box_of(block), bytes.data()});
    });
  }
  if (!content.zarr) return {0, {content.problem}};
  Verdict verdict = verify(*content.zarr, content.zarr->grid().whole(), std::ref(progress));
  if (const auto problem = Checkpoint::lack_in(*content.zarr)) verdict.problems.push_back(*problem);
  return verdict;
}

int verify_arrays(const Arguments& arguments) {
  const Contents contents = find_contents(arguments, detail::Reading::once_by_units);
  std::vector<detail::Verdict> verdicts;
  std::size_t chunks = 0;
  std::size_t problems = 0;
  for (const Content& content : contents.all) {
    const detail::Verdict& verdict = verdicts.emplace_back(verdict_on(content));
    chunks += verdict.chunks;
    problems += verdict.problems.size();
    for (const std::string& problem :
         arguments.has("json") ? std::vector<std::string>() : verdict.problems) {
      std::cout << shown_name(content) << ": " << problem << '\n';
    }
  }
  if (arguments.has("json")) {
    std::cout << verdicts_json(contents.all, verdicts, problems == 0) << '\n';
  } else {
    std::cout << "Read " << chunks << (chunks == 1 ? " page" : " pages") << " and found "
              << (problems == 0
                      ? "no problem"
                      : detail::concat(problems, problems == 1 ? " problem" : " problems"))
              << ".\n";
  }
  return problems == 0 ? 0 : 1;
}

}  // namespace

Command verify_command() {
  return {.name = "verify",
          .summary = "Read every page of a store or a file, and check its checksum",
          .operands = "PATH [NAME...]",
          .least_operands = 1,
          .most_operands = SIZE_MAX,
          .options = {{"json", "", "print JSON"}},
          .details =
              "The status is 1 if anything is damaged. Pages without a checksum are only decoded.",
          .run = verify_arrays};
}

}  // namespace larder::cli
