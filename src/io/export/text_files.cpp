#include "io/export/text_files.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <filesystem>
#include <set>

#include "base/file.hpp"
#include "base/text.hpp"
#include "io/results/scan_map.hpp"

namespace ringfold::exports {
namespace {

constexpr std::string_view source_mark = "{source}";

std::string with_source(std::string name, const std::string& source) {
  for (std::size_t at = 0; (at = name.find(source_mark, at)) != std::string::npos; at += source.size())
    name.replace(at, source_mark.size(), source);
  return name;
}

int digits_for(Index count, int fewest) {
  return std::max(fewest, static_cast<int>(std::to_string(count - 1).size()));
}

}  // namespace

std::string value_text(double value, PixelType stored) {
  if (std::isnan(value)) return "nan";
  if (stored == PixelType::f64) return number_text(value);
  std::array<char, 32> text{};
  return {text.data(), std::to_chars(text.data(), text.data() + text.size(), static_cast<float>(value)).ptr};
}

std::string text_cell(const std::string& text) {
  std::string cell = text.find_first_of("=+-@\t\r") == 0 ? "'" + text : text;
  if (cell.find_first_of(",;\"\n\r\t") == std::string::npos) return cell;
  return fmt::format("\"{}\"", join(split(cell, '"'), "\"\""));
}

RowCells::RowCells(const results::Result& result, bool by_sector)
    : result_(result), by_sector_(by_sector), sources_(result.sources()), counters_(result.counters()) {}

std::string RowCells::head() const {
  std::string text = "frame,status";
  if (by_sector_) text += ",sector," + text_cell(results::axis_label(result_.pattern().axes[0]));
  if (!sources_.files.empty()) text += ",source,source_frame";
  for (std::size_t axis = 0; axis < result_.scan().shape.size(); ++axis)
    text += fmt::format(",scan_index_{}", axis);
  for (const results::Series& counter : counters_)
    text += ',' + text_cell(results::label_of(counter.name, counter.units));
  return text;
}

std::string RowCells::line(Index row, Index sector) const {
  std::string text = fmt::format("{},{}", row, static_cast<int>(result_.status(row)));
  if (by_sector_)
    text += fmt::format(",{},{}", sector, number_text(result_.pattern().axes[0].centres[sector]));
  if (!sources_.files.empty())
    text += fmt::format(",{},{}", text_cell(sources_.files[sources_.file[row]]), sources_.index[row]);
  const results::Scan& scan = result_.scan();
  for (std::size_t axis = 0; axis < scan.shape.size(); ++axis)
    text += fmt::format(",{}", results::index_along(scan, axis, row));
  for (const results::Series& counter : counters_)
    text += ',' + value_text(counter.values[row], PixelType::f64);
  return text;
}

TextFiles::TextFiles(const Export& job, std::span<const Index> rows, Index sectors)
    : job_(job), sectors_(sectors), cells_(job.result, sectors > 0), is_numbered_(job.rows.size() > 1) {
  const std::string& output = job.request.output;
  if (const auto found = file_status(output); found && found->is_directory)
    throw Refused("{} is a folder; give -o a name within it, which is numbered for each frame", output);
  const bool by_source = std::filesystem::path(output).stem().string().find(source_mark) != std::string::npos;
  if (by_source) {
    // All rows count, so that a row's name does not depend on which others are exported with it.
    std::set<std::string> names;
    is_numbered_ = false;
    for (Index row = 0; row < job.result.rows() && !is_numbered_; ++row)
      is_numbered_ = !names.insert(source_name(row)).second;
  }
  auto check = [&](const std::string& path) { results::check_destination(job.destination(path)); };
  for (const Index row : rows) {
    for (Index sector = 0; sector < std::max<Index>(sectors, 1); ++sector) check(path_for(row, sector));
  }
  if (!cells_.knows_scan() && !by_source && sectors == 0) return;
  // With the rows in its name, the table of one export does not stand in the way of the next.
  std::filesystem::path table(output);
  table.replace_filename(with_source(table.filename(), "patterns"));
  table_path_ = fmt::format("{}.counters_{}-{}.csv", table.string(), job.rows.front(), job.rows.back());
  table_ = "file," + cells_.head() + '\n';
  check(table_path_);
}

std::string TextFiles::source_name(Index row) const {
  std::filesystem::path name = file_name_of(cells_.sources().files.at(cells_.sources().file.at(row)));
  if (name.extension() == ".gz" || name.extension() == ".bz2") name = name.stem();
  // Bruker, ADSC and others number their frames in the ending.
  const bool is_counted = name.has_extension() && to_integer(name.extension().string().substr(1));
  return is_counted ? name : name.stem();
}

/// "scan.xy" becomes "scan_0007.xy", or "scan_0007_sector_03.xy".
std::string TextFiles::path_for(Index row, Index sector) const {
  std::filesystem::path path(job_.request.output);
  const std::string ending = path.extension();
  std::string stem = path.stem();
  if (stem.find(source_mark) != std::string::npos) stem = with_source(stem, source_name(row));
  if (is_numbered_) stem += fmt::format("_{:0{}}", row, digits_for(job_.result.rows(), 4));
  if (sectors_ > 0) stem += fmt::format("_sector_{:0{}}", sector, digits_for(sectors_, 2));
  return path.replace_filename(stem + ending);
}

void TextFiles::write(Index row, Index sector, std::string_view text) {
  const std::string path = path_for(row, sector);
  replace_file(path, text);
  if (!table_path_.empty())
    table_ += fmt::format("{},{}\n", text_cell(file_name_of(path)), cells_.line(row, sector));
}

std::string TextFiles::finish() const {
  if (!table_path_.empty()) replace_file(table_path_, table_);
  return table_path_;
}

}  // namespace ringfold::exports
