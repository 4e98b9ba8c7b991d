#include <larder/mpi/ledger.hpp>

#include "core/system/file.hpp"
#include "core/text.hpp"
#include "ledger/report/render.hpp"
#include "mpi/communicator.hpp"

namespace larder {
namespace {

using detail::Communicator;

constexpr std::string_view reporting = "the merged report";

// A rank sends its JSON report, less what a merged one leaves out.
std::vector<Report> gather_reports(Communicator& ranks, Communicator::Audience audience) {
  Report own = larder::take_report();
  own.rank = ranks.rank();
  own.places = {};
  std::vector<Report> all;
  for (const std::string& text : ranks.gather(reporting, detail::render_json(own), audience))
    all.push_back(detail::read_json_report(text, detail::concat("of rank ", all.size())));
  return all;
}

void on_first_rank(MPI_Comm comm, const std::function<void(const MergedReport&)>& write) {
  const std::shared_ptr<Communicator> ranks = Communicator::of(comm);
  const std::vector<Report> all = gather_reports(*ranks, Communicator::Audience::first);
  ranks->together(reporting, [&] {
    if (ranks->is_first()) write(merge_reports(all));
  });
}

}  // namespace

std::size_t detail::allocate_together(MPI_Comm comm, std::string_view label,
                                      const std::function<std::size_t()>& allocate) {
  const std::shared_ptr<Communicator> ranks = Communicator::of(comm);
  const std::string purpose = "mpi::make_view of " + quote(label);
  std::size_t bytes = 0;
  ranks->together(purpose, [&] { bytes = allocate(); });
  return ranks->sum(purpose, bytes);
}

MergedReport mpi::take_report(MPI_Comm comm) {
  return merge_reports(gather_reports(*Communicator::of(comm), Communicator::Audience::all));
}

void mpi::report(MPI_Comm comm, std::ostream& out, ReportFormat format) {
  on_first_rank(comm, [&](const MergedReport& merged) { larder::report(out, merged, format); });
}

void mpi::save_report(MPI_Comm comm, const std::filesystem::path& path) {
  on_first_rank(comm, [&](const MergedReport& merged) {
    std::ostringstream text;
    larder::report(text, merged, detail::format_of(path));
    detail::replace_file(path, text.view());
  });
}

}  // namespace larder
