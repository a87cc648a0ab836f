#include "source/inspect.hpp"

#include <algorithm>
#include <cmath>
#include <iomanip>
#include <iostream>
#include <nlohmann/json.hpp>

#include "app/command.hpp"
#include "app/messages.hpp"
#include "base/text.hpp"
#include "comm/session.hpp"

namespace ringfold::app {
namespace {

using Json = nlohmann::ordered_json;

std::string shape_text(const std::vector<Index>& extents) {
  std::string text;
  for (const Index extent : extents) text += concat(text.empty() ? "" : " x ", extent);
  return text;
}

std::vector<Index> full_shape(const source::StackInfo& info) {
  std::vector<Index> shape =
      info.metadata.scan_shape.empty() ? std::vector{info.frames} : info.metadata.scan_shape;
  shape.push_back(info.shape.rows);
  shape.push_back(info.shape.columns);
  return shape;
}

Index masked_pixels(const Image<std::uint8_t>& mask) {
  return std::count(mask.values.begin(), mask.values.end(), 1);
}

std::string rounded(double value) {
  return concat(std::setprecision(value < 100 ? 3 : 12), value < 100 ? value : std::round(value));
}
std::string megabytes(Index bytes) { return rounded(static_cast<double>(bytes) / 1e6) + " MB"; }

template <class... Parts>
void line(const char* name, const Parts&... parts) {
  std::cout << std::left << std::setw(10) << name << concat(parts...) << '\n';
}

void print_metadata(const stack::Metadata& metadata) {
  if (!metadata.scan_shape.empty())
    line("scan", shape_text(metadata.scan_shape), metadata.zigzag ? ", zigzag" : "");
  std::vector<std::string> motors;
  motors.reserve(metadata.motors.size());
  for (const stack::Series& motor : metadata.motors) motors.push_back(motor.name);
  if (!motors.empty()) line("motors", join(motors, ", "));
  if (metadata.pixel_mask)
    line("mask", masked_pixels(*metadata.pixel_mask), " pixels in the file's pixel_mask");
  if (const auto& geometry = metadata.geometry) {
    line("geometry", geometry->description.empty() ? "" : geometry->description + ", ", "distance ",
         geometry->distance_m, " m, beam at row ", geometry->beam_center_row, ", column ",
         geometry->beam_center_column, ", wavelength ", geometry->wavelength_m * 1e10, " angstrom");
    if (!geometry->unusable.empty()) line("", "not usable in place of --poni: ", geometry->unusable);
  }
}

void print_text(const source::Stack& stack, const source::Inspection& found) {
  const source::StackInfo& info = stack.info();
  line("format", info.format, ", ", stack.files().size(), stack.files().size() == 1 ? " file" : " files");
  if (!found.dataset.empty()) line("dataset", found.dataset);
  line("frames", info.frames, " of ", info.shape.text(), ", ", name_of(info.type),
       info.selected.count < info.frames ? concat("; ", info.selected.count, " selected") : "");
  print_metadata(info.metadata);
  for (const source::Storage& storage : found.storage) {
    line("chunks", shape_text(storage.chunk_shape), ", codec ", storage.codec,
         found.storage.size() > 1 ? concat(" (", storage.frames, " frames)") : "");
    line("reading", found.route, "; ", storage.reading);
  }
  line("size", megabytes(found.pixel_bytes), " of pixels",
       found.stored_bytes ? ", read as " + megabytes(*found.stored_bytes) : "");
  line("memory", "up to ", megabytes(info.reader_bytes), " a rank, with --read-memory ",
       found.memory_bytes >> 20, "M");
  line("cost", "bytes read per byte needed: ", rounded(found.one_frame), " for one frame, ",
       rounded(found.frame_sum), " for a sum of ",
       std::min(source::Inspection::summed_frames, info.selected.count), " frames, ",
       rounded(found.full_pass), " for a full pass");
  constexpr std::size_t most_gaps = 10;
  for (const source::Gap& gap : std::span(found.lost).first(std::min(found.lost.size(), most_gaps))) {
    line("missing",
         gap.frames.size() == 1 ? concat("frame ", gap.frames.begin)
                                : concat("frames ", gap.frames.begin, ":", gap.frames.end),
         ": ", gap.cause);
  }
  if (found.lost.size() > most_gaps) line("missing", found.lost_frames, " frames in all; --json lists them");
  line("advice", found.advice);
}

void add_metadata(const stack::Metadata& metadata, Json& json) {
  json["scan_shape"] = metadata.scan_shape;
  json["zigzag"] = metadata.zigzag;
  json["motors"] = Json::array();
  for (const stack::Series& motor : metadata.motors) {
    json["motors"].push_back({{"name", motor.name},
                              {"units", motor.units},
                              {"axis", motor.axis < 0 ? Json() : Json(motor.axis)},
                              {"first", motor.values.front()},
                              {"last", motor.values.back()}});
  }
  json["masked_pixels"] = metadata.pixel_mask ? Json(masked_pixels(*metadata.pixel_mask)) : Json();
  json["geometry"] = Json();
  if (const auto& geometry = metadata.geometry) {
    json["geometry"] = {
        {"description", geometry->description},         {"distance_m", geometry->distance_m},
        {"beam_center_row", geometry->beam_center_row}, {"beam_center_column", geometry->beam_center_column},
        {"pixel_height_m", geometry->pixel_height_m},   {"pixel_width_m", geometry->pixel_width_m},
        {"wavelength_m", geometry->wavelength_m},       {"unusable", geometry->unusable}};
  }
}

void print_json(const source::Stack& stack, const source::Inspection& found) {
  const source::StackInfo& info = stack.info();
  const source::Storage first = found.storage.empty() ? source::Storage{} : found.storage.front();
  Json json{
      {"format", info.format},
      {"files", stack.files().size()},
      {"dataset", found.dataset},
      {"shape", full_shape(info)},
      {"frames", info.frames},
      {"frames_selected", info.selected.count},
      {"dtype", name_of(info.type)},
      {"codec", first.codec},
      {"chunks", first.chunk_shape},
      {"read_route", found.route},
      {"storage", Json::array()},
      {"pixel_bytes", found.pixel_bytes},
      {"stored_bytes", found.stored_bytes ? Json(*found.stored_bytes) : Json()},
      {"reader_bytes", info.reader_bytes},
      {"read_amplification",
       {{"one_frame", found.one_frame}, {"frame_sum", found.frame_sum}, {"full_pass", found.full_pass}}},
      {"converting_pays", found.converting_pays},
      {"advice", found.advice},
      {"missing_frames", found.lost_frames},
      {"missing", Json::array()}};
  for (const source::Storage& storage : found.storage) {
    json["storage"].push_back({{"codec", storage.codec},
                               {"chunks", storage.chunk_shape},
                               {"reading", storage.reading},
                               {"frames", storage.frames}});
  }
  for (const source::Gap& gap : found.lost)
    json["missing"].push_back({{"start", gap.frames.begin}, {"stop", gap.frames.end}, {"cause", gap.cause}});
  add_metadata(info.metadata, json);
  std::cout << json.dump(2, ' ', false, Json::error_handler_t::replace) << '\n';
}

void run_inspect(const Arguments& arguments) {
  Notices notices;
  const source::Stack stack = source::open_stack(arguments.positional, arguments, notices);
  print_notices(notices);
  (arguments.has("json") ? print_json : print_text)(stack, source::inspect(stack));
}

}  // namespace

Command inspect_command() {
  std::vector<Option> options = source::options();
  options.push_back({"json", "", "Print JSON, for scripts."});
  return {.name = "inspect",
          .summary = "Say what an input holds, how it will be read and what that costs",
          .operands = "INPUT[::/dataset]...",
          .options = std::move(options),
          .examples = {"ringfold inspect scan_master.h5",
                       "ringfold inspect sample.h5::/2.1/measurement/eiger --json"},
          .run = [](const Arguments& arguments) {
            comm::world().from_root([&] { run_inspect(arguments); });
            return ExitCode::done;
          }};
}

}  // namespace ringfold::app
