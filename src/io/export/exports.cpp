#include "io/export/exports.hpp"

#include <algorithm>
#include <cmath>

#include "base/text.hpp"
#include "io/export/writers.hpp"
#include "io/frames/selection.hpp"
#include "io/results/scan_map.hpp"

namespace ringfold::exports {
namespace {

Format format_of(const Request& request) {
  if (request.format) return *request.format;
  for (std::size_t index = 0; index < format_names.size(); ++index) {
    if (lower_case(request.output).ends_with(fmt::format(".{}", format_names[index])))
      return static_cast<Format>(index);
  }
  throw Refused("cannot tell the format from the name {}; add --format {}", request.output,
                join({format_names.begin(), format_names.end()}, "|"));
}

}  // namespace

bool Export::is_whole_scan() const {
  return !result.scan().shape.empty() && std::ssize(rows) == result.rows() &&
         std::is_sorted(rows.begin(), rows.end());
}

std::vector<double> values_at(const results::Scan& scan, const results::Series& series,
                              std::span<const Index> rows) {
  const std::vector<double> all =
      scan.cells.empty() ? series.values : series.values + in_scan_order(scan, series.values);
  std::vector<double> values;
  values.reserve(rows.size());
  for (const Index row : rows) values.push_back(row < 0 ? NAN : all[row]);
  return values;
}

Format check_request(const Request& request) {
  if (request.output.empty()) throw Refused("name what to write with -o PATH");
  const Format format = format_of(request);
  if (request.quantities && format != Format::csv)
    throw Refused(
        "--quantities writes a CSV table; add --format csv, or leave it out, since npz and zarr hold them "
        "anyway");
  return format;
}

Summary export_result(const Request& request, Notices& notices) {
  using Accept = results::Result::Accept;
  const Format format = check_request(request);
  const results::Result result(request.result, request.name, Accept::anything);
  if (!result.has_pattern() && (!request.quantities || result.rows() == 0)) {
    throw Refused(
        "{} is a file of `ringfold reduce` and holds no patterns; --format csv --quantities exports "
        "the values that it has for each frame, if any",
        request.result);
  }
  const Export job{request, result, io::Selection(request.frames, result.rows()).list()};
  if (!request.ignore_checksums) result.expect_sound(job.rows);

  Summary summary{.format = format, .rows = result.rows()};
  if (request.quantities) {
    write_quantities(job);
  } else if (format == Format::npz) {
    write_npz(job);
  } else if (format == Format::zarr) {
    write_zarr(job);
  } else if (format == Format::hspy) {
    write_hspy(job);
  } else if (format == Format::csv) {
    write_csv_files(job, summary);
  } else {
    write_curves(job, summary, notices);
  }
  summary.exported = std::ssize(job.rows) - summary.left_out;
  const Index pending = std::count_if(job.rows.begin(), job.rows.end(), [&](Index row) {
    return result.status(row) == results::RowStatus::pending;
  });
  if (!result.is_finished())
    notices.push_back(request.result + " is not finished; these are its rows so far");
  if (pending > 0) notices.push_back(fmt::format("{} of the chosen frames are not integrated yet", pending));
  return summary;
}

}  // namespace ringfold::exports
