// Reading a result file.
#include <cstring>

#include "io/h5/read.hpp"
#include "io/results/grid.hpp"
#include "io/results/result.hpp"
#include "python/binding.hpp"

namespace ringfold::python {
namespace {

using results::Result;
using Rows = nb::ndarray<const Index, nb::ndim<1>, nb::c_contig, nb::device::cpu>;

nb::list describe_axes(const std::vector<results::Axis>& axes) {
  nb::list all;
  for (const results::Axis& axis : axes)
    all.append(
        nb::make_tuple(to_python(results::axis_name(axis)), to_python(axis.units), to_python(axis.centres)));
  return all;
}

nb::list describe_columns(const Result& result) {
  nb::list all;
  for (const results::Column& column : result.columns() + result.quantities()) {
    all.append(nb::make_tuple(to_python(result.name_of(column)), to_python(result.units_of(column)),
                              std::string(name_of(column.type)), column.shape, result.has_sectors(column)));
  }
  return all;
}

nb::list describe_counters(const Result& result) {
  nb::list all;
  for (const results::Series& series : result.counters())
    all.append(nb::make_tuple(to_python(series.name), to_python(series.units), to_python(series.values)));
  return all;
}

/// Row -1 is NaN.
void read_result_rows(const Result& result, const std::string& name, const Rows& numbers, const Array& out) {
  h5::start_library();
  const results::Column& column = result.expect(name);
  const std::span<const Index> rows(numbers.data(), numbers.size());
  if (std::ssize(bytes_of(out)) != std::ssize(rows) * column.bytes())
    throw Failed("internal error: the array does not fit {} rows", rows.size());
  std::vector<Index> good;
  for (const Index row : rows) {
    if (row >= result.rows() && !result.scan().cells.empty()) {
      good = results::rows_behind(result, rows);
      break;
    }
    if (row >= result.rows()) throw Refused("{} has no row {}", result.title(), row);
    if (row >= 0 && result.status(row) == results::RowStatus::good) good.push_back(row);
  }
  const nb::gil_scoped_release released;
  if (!good.empty()) result.expect_sound(good);
  result.read_rows(column, rows, column.type, [&](Range positions, ByteView values) {
    std::memcpy(&bytes_of(out)[positions.begin * column.bytes()], values.data(), values.size());
  });
}

/// The shape and the values of any other dataset of numbers, or None.
nb::object read_other(const Result& result, const std::string& path) {
  h5::start_library();
  const h5::Handle dataset = h5::try_open(result.file(), path);
  if (!h5::is_dataset(dataset)) return nb::none();
  return nb::make_tuple(h5::shape_of(dataset), to_python(h5::read_numbers(dataset)));
}

}  // namespace

void bind_results(nb::module_& module) {
  nb::class_<Result>(module, "Reader")
      .def("__init__",
           [](Result* self, const nb::bytes& path, const std::string& name) {
             h5::start_library();
             new (self) Result(text_of(path), name, Result::Accept::anything);
           })
      .def("name", [](const Result& self) { return self.pattern().name; })
      .def("is_finished", &Result::is_finished)
      .def("statuses",
           [](const Result& self) { return nb::bytes(self.statuses().data(), self.statuses().size()); })
      .def("axes", [](const Result& self) { return describe_axes(self.pattern().axes); })
      .def("scan_shape", [](const Result& self) { return self.scan().shape; })
      .def("scan_axes", [](const Result& self) { return describe_axes(self.scan_on_motors().axes); })
      .def("cells", [](const Result& self) { return self.scan().cells; })
      .def("rows_by_point", &Result::rows_by_point)
      .def("columns", describe_columns)
      .def("counters", describe_counters)
      .def("read_rows", read_result_rows, nb::arg("name"), nb::arg("rows"), nb::arg("out").noconvert())
      .def("read_other", read_other);
}

}  // namespace ringfold::python
