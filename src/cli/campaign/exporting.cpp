#include "cli/campaign/exporting.hpp"

#include <algorithm>
#include <filesystem>
#include <set>

#include "base/checksum.hpp"
#include "base/file.hpp"
#include "base/text.hpp"
#include "base/wire.hpp"
#include "cli/options/export_options.hpp"

namespace ringfold::campaign {
namespace {

std::string record_path(const Dataset& dataset) { return dataset.output + ".exported"; }

/// The first line of the record, once all is exported.
std::string export_stamp(const Dataset& dataset) {
  const FileStatus result = file_status(dataset.output).value_or(FileStatus{});
  return fmt::format("version 1 {} {} {}", result.size, result.modified_ns,
                     hash_text(checksum(to_wire(dataset.exports))));
}

std::vector<std::string> read_record(const Dataset& dataset) {
  if (!file_exists(record_path(dataset))) return {""};
  return split(read_text_file(record_path(dataset)), '\n');
}

exports::Request request_of(const Dataset& dataset, const Arguments& arguments) {
  exports::Request request{.result = dataset.output};
  apply_options(cli::export_options(request), arguments);
  return request;
}

}  // namespace

void check_exports(const Dataset& dataset) {
  for (const Arguments& arguments : dataset.exports) exports::check_request(request_of(dataset, arguments));
}

bool is_exported(const Dataset& dataset) {
  if (dataset.exports.empty()) return true;
  const std::vector<std::string> lines = read_record(dataset);
  return lines[0] == export_stamp(dataset) && std::all_of(lines.begin() + 1, lines.end(), file_exists);
}

void export_dataset(const Dataset& dataset, Notices& notices) {
  if (is_exported(dataset)) return;
  const std::vector<std::string> lines = read_record(dataset);
  std::set<std::string> ours(lines.begin() + 1, lines.end());
  const auto write_record = [&](std::string text) {
    std::erase_if(ours, [](const std::string& path) { return !file_exists(path); });
    for (const std::string& path : ours) text += '\n' + path;
    replace_file(record_path(dataset), text);
  };
  write_record("unfinished");
  File record(record_path(dataset), File::Mode::update);
  for (const Arguments& arguments : dataset.exports) {
    exports::Request request = request_of(dataset, arguments);
    // A name is recorded before its file is written, so a job that is killed leaves no file that is not ours.
    request.claim = [&](const std::string& path) {
      if (ours.contains(path)) return true;
      if (file_exists(path)) {
        throw Refused(R"({} exists and was not exported for this dataset; move it, or change "export")",
                      path);
      }
      ours.insert(path);
      const std::string line = '\n' + path;
      record.write(record.size(), std::as_bytes(std::span(line)));
      return false;
    };
    std::error_code said_by_the_export;
    std::filesystem::create_directories(directory_of(request.output), said_by_the_export);
    exports::export_result(request, notices);
  }
  record.close();
  write_record(export_stamp(dataset));
}

}  // namespace ringfold::campaign
