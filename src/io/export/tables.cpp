// CSV tables: all that is stored of one row's bins, or all quantities of all rows.
#include <algorithm>

#include "base/file.hpp"
#include "base/text.hpp"
#include "io/export/text_files.hpp"
#include "io/results/staged.hpp"

namespace ringfold::exports {
namespace {

/// A quantity in the table: a cell for each of its peaks, and its values for a block of rows.
struct QuantityCells {
  const results::Column* column;
  bool has_sectors;
  Index cells;
  std::vector<double> block{};

  std::string text(Index position, Index sector) const {
    const Index first = position * column->elements() + (has_sectors ? sector * cells : 0);
    std::string text;
    for (Index cell = 0; cell < cells; ++cell) text += ',' + value_text(block[first + cell], column->type);
    return text;
  }
};

std::string quantity_heads(const results::Result& result, const QuantityCells& quantity) {
  const std::string name = result.name_of(*quantity.column);
  const std::string units = result.units_of(*quantity.column);
  std::string text;
  for (Index cell = 0; cell < quantity.cells; ++cell)
    text += ',' + text_cell(results::label_of(quantity.cells > 1 ? fmt::format("{}[{}]", name, cell) : name,
                                              units));
  return text;
}

}  // namespace

void write_csv_files(const Export& job, Summary& summary) {
  const results::Result& result = job.result;
  const std::vector<results::Axis>& axes = result.pattern().axes;
  TextFiles files(job, job.rows, 0);
  std::vector<std::string> heads;
  heads.reserve(axes.size() + result.columns().size());
  for (const results::Axis& axis : axes) heads.push_back(text_cell(results::axis_label(axis)));
  for (const results::Column& column : result.columns()) heads.push_back(text_cell(result.name_of(column)));
  const std::size_t width = axes.back().centres.size();
  for (const Index row : job.rows) {
    std::vector<std::vector<double>> values;
    for (const results::Column& column : result.columns()) values.push_back(result.row(column, row));
    std::string text = join(heads, ",") + '\n';
    for (std::size_t bin = 0; bin < values[0].size(); ++bin) {
      if (axes.size() > 1) text += number_text(axes[0].centres.at(bin / width)) + ',';
      text += number_text(axes.back().centres[bin % width]);
      for (std::size_t column = 0; column < values.size(); ++column) {
        text += ',' + value_text(values[column].at(bin), result.columns()[column].type);
      }
      text += '\n';
    }
    files.write(row, 0, text);
  }
  summary.table = files.finish();
}

void write_quantities(const Export& job) {
  const results::Result& result = job.result;
  std::vector<QuantityCells> quantities;
  Index sectors = 0;
  Index values_in_row = 1;
  for (const results::Column& column : result.quantities()) {
    const bool has_sectors = result.has_sectors(column);
    if (has_sectors) sectors = column.shape[0];
    quantities.push_back({&column, has_sectors, column.elements() / (has_sectors ? sectors : 1)});
    values_in_row += column.elements();
  }
  const RowCells cells(result, sectors > 0);
  std::string text = cells.head();
  for (const QuantityCells& quantity : quantities) text += quantity_heads(result, quantity);
  text += '\n';

  results::StagedOutput output(job.destination(job.request.output));
  File file(output.path(), File::Mode::create);
  const std::size_t block_rows = std::clamp<Index>((Index{1} << 18) / values_in_row, 1, 4096);
  for (std::size_t first = 0; first < job.rows.size(); first += block_rows) {
    const auto rows = std::span(job.rows).subspan(first, std::min(block_rows, job.rows.size() - first));
    for (QuantityCells& quantity : quantities) {
      quantity.block.clear();
      result.for_each_row(*quantity.column, rows, [&](Index, std::span<const double> values) {
        quantity.block.insert(quantity.block.end(), values.begin(), values.end());
      });
    }
    for (Index position = 0; position < std::ssize(rows); ++position) {
      for (Index sector = 0; sector < std::max<Index>(sectors, 1); ++sector) {
        text += cells.line(rows[position], sector);
        for (const QuantityCells& quantity : quantities) text += quantity.text(position, sector);
        text += '\n';
      }
    }
    file.write(file.size(), std::as_bytes(std::span(text)));
    text.clear();
  }
  file.close();
  output.commit();
}

}  // namespace ringfold::exports
