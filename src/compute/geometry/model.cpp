#include "compute/geometry/model.hpp"

#include "base/limits.hpp"
#include "base/text.hpp"

namespace ringfold::geometry {
namespace {

constexpr std::string_view built_in_table =
#include "tables/detectors.inc"
    ;

std::string key_of(std::string_view name) {
  std::string key = lower_case(name);
  std::erase_if(key, [](char letter) { return letter == ' ' || letter == '_' || letter == '-'; });
  return key;
}

Index read_extent(const JsonValue& value, Index least) {
  const Index extent = value.integer();
  if (extent < least || extent > limits::frame_pixels)
    value.refuse("expected a number of pixels from {} to {}, found {}", least, limits::frame_pixels, extent);
  return extent;
}

double read_length(const JsonValue& value) {
  if (value.finite_number() <= 0) value.refuse("expected a size above 0, in metres");
  return value.number();
}

std::map<Index, double> read_pixel_sizes(const JsonValue& object) {
  std::map<Index, double> sizes;
  for (const std::string& key : object.keys())
    sizes[parse_integer(key, object.place())] = read_length(object.at(key));
  return sizes;
}

void read_mask_rules(const JsonValue& entry, Model& model) {
  if (const auto module = entry.find("module")) {
    model.module = read_shape(*module);
    const auto gap = entry.at("gap").pair();
    model.gap = {read_extent(gap[0], 0), read_extent(gap[1], 0)};
  }
  if (const auto columns = entry.find("masked_module_columns")) {
    if (!model.module) columns->refuse("needs \"module\" and \"gap\" too");
    for (const JsonValue& column : columns->list())
      model.masked_module_columns.push_back(read_extent(column, 0));
  }
  if (const auto border = entry.find("border")) {
    const std::string kind = lower_case(border->text());
    if (kind != "disc" && kind != "spline") border->refuse("expected \"disc\" or \"spline\"");
    model.border = kind == "disc" ? Model::Border::disc : Model::Border::spline;
  }
}

UnevenLines read_uneven_lines(const std::optional<JsonValue>& object) {
  UnevenLines lines;
  if (!object) return lines;
  object->expect_keys({"size", "gap_before", "masked"});
  if (const auto sizes = object->find("size")) lines.size_m = read_pixel_sizes(*sizes);
  if (const auto gaps = object->find("gap_before")) lines.gap_before_m = read_pixel_sizes(*gaps);
  if (const auto masked = object->find("masked")) {
    for (const JsonValue& line : masked->list()) lines.masked.push_back(read_extent(line, 0));
  }
  return lines;
}

Model read_model(const JsonValue& entry) {
  entry.expect_keys({"names", "uniform", "shape", "pixel", "usual_binning", "binned_pixel", "plate_pixel",
                     "module", "gap", "masked_module_columns", "border", "dummy", "delta_dummy", "rows",
                     "columns"});
  Model model;
  for (const JsonValue& name : entry.at("names").list()) model.names.push_back(name.text());
  if (model.names.empty()) entry.refuse("\"names\" is empty; give the model a name");
  if (const auto uniform = entry.find("uniform")) model.uniform = uniform->boolean();
  if (const auto shape = entry.find("shape")) {
    model.shape = read_shape(*shape);
    const auto pixel = entry.at("pixel").pair();
    model.pixel1_m = read_length(pixel[0]);
    model.pixel2_m = read_length(pixel[1]);
  } else if (entry.find("pixel")) {
    entry.refuse("a model with \"pixel\" needs \"shape\" too");
  }
  if (const auto factor = entry.find("usual_binning")) model.usual_binning = read_extent(*factor, 1);
  if (const auto sizes = entry.find("binned_pixel")) model.binned_pixel_m = read_pixel_sizes(*sizes);
  if (const auto sizes = entry.find("plate_pixel")) model.plate_pixel_m = read_pixel_sizes(*sizes);
  if (const auto dummy = entry.find("dummy")) model.dummy = dummy->finite_number();
  if (const auto delta = entry.find("delta_dummy")) model.delta_dummy = delta->finite_number();
  if (entry.find("rows") || entry.find("columns")) {
    if (!model.shape) entry.refuse("a model with \"rows\" or \"columns\" needs \"shape\" too");
    model.uneven = {read_uneven_lines(entry.find("rows")), read_uneven_lines(entry.find("columns"))};
  }
  read_mask_rules(entry, model);
  return model;
}

}  // namespace

FrameShape read_shape(const JsonValue& value) {
  if (!value.is_list()) return {read_extent(value, 1), read_extent(value, 1)};
  const auto extents = value.pair();
  return {read_extent(extents[0], 1), read_extent(extents[1], 1)};
}

ModelTable::ModelTable() { add(built_in_table, "detectors.json"); }

void ModelTable::add(std::string_view json, const std::string& file) {
  const JsonValue table = JsonValue::parse(json, file);
  table.expect_keys({"version", "source", "detectors"});
  if (const auto version = table.find("version"); version && version->integer() != 1)
    version->refuse("only version 1 is known; use a newer ringfold");
  for (const JsonValue& entry : table.at("detectors").list()) models_.push_back(read_model(entry));
}

const Model* ModelTable::find(std::string_view name) const {
  const std::string wanted = key_of(name);
  for (auto model = models_.rbegin(); model != models_.rend(); ++model) {
    for (const std::string& alias : model->names) {
      if (key_of(alias) == wanted) return &*model;
    }
  }
  return nullptr;
}

std::vector<std::string> ModelTable::names() const {
  std::vector<std::string> all;
  all.reserve(models_.size());
  for (const Model& model : models_) all.push_back(model.names[0]);
  return all;
}

}  // namespace ringfold::geometry
