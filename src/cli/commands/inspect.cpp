#include "io/frames/inspect.hpp"

#include <algorithm>
#include <cmath>
#include <iostream>
#include <nlohmann/json.hpp>

#include "base/failure.hpp"
#include "base/text.hpp"
#include "cli/command.hpp"
#include "cli/console.hpp"
#include "cli/options/shared_options.hpp"
#include "io/formats/hdf5/scan_list.hpp"
#include "io/formats/inputs.hpp"
#include "job/pass/inputs.hpp"

namespace ringfold::cli {
namespace {

using Json = nlohmann::ordered_json;

std::vector<Index> full_shape(const io::StackInfo& info) {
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
  return fmt::format("{:.{}g}", value < 100 ? value : std::round(value), value < 100 ? 3 : 12);
}
std::string megabytes(Index bytes) { return rounded(static_cast<double>(bytes) / 1e6) + " MB"; }

void line(const char* name, const std::string& text) { std::cout << fmt::format("{:<10}{}\n", name, text); }

void print_metadata(const io::Metadata& metadata) {
  if (!metadata.map_shape().empty()) {
    line("scan", fmt::format("{}{}", extents_text(metadata.map_shape()), metadata.zigzag ? ", zigzag" : ""));
  }
  std::vector<std::string> motors;
  motors.reserve(metadata.motors.size());
  for (const io::Series& motor : metadata.motors) motors.push_back(motor.name);
  if (!motors.empty()) line("motors", join(motors, ", "));
  if (metadata.pixel_mask)
    line("mask", fmt::format("{} pixels in the file's pixel_mask", masked_pixels(*metadata.pixel_mask)));
  if (const auto& geometry = metadata.geometry) {
    line("geometry",
         fmt::format("{}distance {:g} m, beam at row {:g}, column {:g}, wavelength {:g} angstrom",
                     geometry->description.empty() ? "" : geometry->description + ", ", geometry->distance_m,
                     geometry->beam_center_row, geometry->beam_center_column, geometry->wavelength_m * 1e10));
    if (!geometry->unusable.empty())
      line("", fmt::format("not usable in place of --poni: {}", geometry->unusable));
  }
}

void print_text(const io::Stack& stack, const io::Inspection& found) {
  const io::StackInfo& info = stack.info();
  line("format", fmt::format("{}, {}{}", info.format, stack.files().size(),
                             stack.files().size() == 1 ? " file" : " files"));
  if (!found.dataset.empty()) line("dataset", found.dataset);
  line("frames",
       fmt::format(
           "{} of {}, {}{}", info.frames, info.shape.text(), name_of(info.type),
           info.selected.size() < info.frames ? fmt::format("; {} selected", info.selected.size()) : ""));
  print_metadata(info.metadata);
  for (const io::Storage& storage : found.storage) {
    line("chunks", fmt::format("{}, codec {}{}", extents_text(storage.chunk_shape), storage.codec,
                               found.storage.size() > 1 ? fmt::format(" ({} frames)", storage.frames) : ""));
    line("reading", fmt::format("{}; {}", found.route, storage.reading));
  }
  line("size", fmt::format("{} of pixels{}", megabytes(found.pixel_bytes),
                           found.stored_bytes ? ", read as " + megabytes(*found.stored_bytes) : ""));
  line("memory", fmt::format("up to {} a rank, with --read-memory {}M", megabytes(info.reader_bytes),
                             found.memory_bytes >> 20));
  line("cost",
       fmt::format(
           "bytes read per byte needed: {} for one frame, {} for a sum of {} frames, {} for a full pass",
           rounded(found.one_frame), rounded(found.frame_sum),
           std::min(io::Inspection::summed_frames, info.selected.size()), rounded(found.full_pass)));
  constexpr std::size_t most_gaps = 10;
  for (const io::Gap& gap : std::span(found.lost).first(std::min(found.lost.size(), most_gaps))) {
    line("missing", gap.frames.size() == 1
                        ? fmt::format("frame {}: {}", gap.frames.begin, gap.cause)
                        : fmt::format("frames {}:{}: {}", gap.frames.begin, gap.frames.end, gap.cause));
  }
  if (found.lost.size() > most_gaps)
    line("missing", fmt::format("{} frames in all; --json lists them", found.lost_frames));
  line("advice", found.advice);
}

void add_metadata(const io::Metadata& metadata, Json& json) {
  json["scan_shape"] = metadata.map_shape();
  json["zigzag"] = metadata.zigzag;
  json["motors"] = Json::array();
  for (const io::Series& motor : metadata.motors) {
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

Json json_of(const io::Stack& stack, const io::Inspection& found) {
  const io::StackInfo& info = stack.info();
  const io::Storage first = found.storage.empty() ? io::Storage{} : found.storage.front();
  Json json{
      {"format", info.format},
      {"files", stack.files().size()},
      {"dataset", found.dataset},
      {"shape", full_shape(info)},
      {"frames", info.frames},
      {"frames_selected", info.selected.size()},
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
  for (const io::Storage& storage : found.storage) {
    json["storage"].push_back({{"codec", storage.codec},
                               {"chunks", storage.chunk_shape},
                               {"reading", storage.reading},
                               {"frames", storage.frames}});
  }
  for (const io::Gap& gap : found.lost)
    json["missing"].push_back({{"start", gap.frames.begin}, {"stop", gap.frames.end}, {"cause", gap.cause}});
  add_metadata(info.metadata, json);
  return json;
}

/// A file's own texts may hold line ends and terminal codes.
std::string on_one_line(std::string text) {
  std::ranges::replace_if(
      text, [](unsigned char code) { return code < ' ' || code == 0x7f; }, ' ');
  return text;
}

void print_scans(const std::vector<io::ScanEntry>& scans) {
  const auto list = [](const char* label, const char* start, const std::vector<std::string>& names) {
    if (!names.empty()) line(label, start + on_one_line(join(names, ", ")));
  };
  if (scans.size() == 1) {
    if (!scans[0].title.empty()) line("title", on_one_line(scans[0].title));
    return list("counters", "", scans[0].counters);
  }
  for (const io::ScanEntry& scan : scans) {
    std::cout << on_one_line(fmt::format("{:<8}  {}{}{}", scan.name,
                                         scan.datasets.empty() ? "no frames" : counted(scan.frames, "frame"),
                                         scan.title.empty() ? "" : ": ", scan.title))
              << '\n';
    if (scan.datasets.size() > 1) list("", "detectors: ", scan.datasets);
    list("", "motors: ", scan.motors);
    list("", "counters: ", scan.counters);
  }
}

Json json_of(const std::vector<io::ScanEntry>& scans) {
  Json list = Json::array();
  for (const io::ScanEntry& scan : scans) {
    list.push_back({{"name", scan.name},
                    {"title", scan.title},
                    {"frames", scan.frames},
                    {"datasets", scan.datasets},
                    {"motors", scan.motors},
                    {"counters", scan.counters},
                    {"ended", scan.has_ended}});
  }
  return list;
}

ExitCode run_inspect(const std::vector<std::string>& operands, const Input& input, bool as_json) {
  const io::Address address = operands.size() == 1 ? io::parse_address(operands[0]) : io::Address{};
  std::vector<io::ScanEntry> scans;
  // Opening the input tells what is wrong with it.
  if (input.raw.empty()) attempt([&] { scans = io::list_scans(address); });
  Notices notices;
  std::optional<io::Stack> stack;
  const auto failure =
      attempt([&] { stack = io::open_stack(operands, job::read_options(input), input.frames, notices); });
  if (failure && (scans.size() < 2 || !address.dataset.empty())) failure->raise();
  if (failure && std::ranges::count_if(scans, [](const auto& scan) { return scan.frames > 0; }) == 1)
    notices.push_back(failure->message);
  print_notices(notices);
  if (as_json) {
    Json json = stack ? json_of(*stack, io::inspect(*stack)) : Json{{"format", "HDF5"}};
    json["scans"] = json_of(scans);
    std::cout << json.dump(2, ' ', false, Json::error_handler_t::replace) << '\n';
    return ExitCode::done;
  }
  if (stack) print_text(*stack, io::inspect(*stack));
  if (stack && scans.size() > 1) std::cout << '\n';
  print_scans(scans);
  if (!stack)
    std::cout << fmt::format("\nName a scan, as in {}, or several with a pattern, as in {}.\n",
                             shell_word(address.path + "::/" + on_one_line(scans.back().name)),
                             shell_word(address.path + "::/*"));
  return ExitCode::done;
}

}  // namespace

Command inspect_command() {
  const auto input = std::make_shared<Input>();
  const auto json = std::make_shared<bool>();
  return {.name = "inspect",
          .summary = "Say what an input holds, how it will be read and what that costs",
          .operands = "INPUT[::/dataset]...",
          .options = Options{json_option(*json)} + reading_options(*input),
          .examples = {"ringfold inspect scan_master.h5", "ringfold inspect sample.h5",
                       "ringfold inspect sample.h5::/2.1/measurement/eiger --json"},
          .run = on_root([input, json](const Arguments& arguments) {
            return run_inspect(arguments.operands, *input, *json);
          })};
}

}  // namespace ringfold::cli
