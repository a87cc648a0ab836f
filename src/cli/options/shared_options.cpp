#include "cli/options/shared_options.hpp"

#include <cmath>

#include "base/text.hpp"
#include "io/config/paths.hpp"
#include "io/frames/selection.hpp"

namespace ringfold::cli {

Index parse_memory(const Value& value) {
  const std::string lower = lower_case(trim(value.text));
  const auto digits = std::min(lower.find_first_of("kmg"), lower.size());
  const std::string unit = lower.substr(digits);
  const std::string rest = unit.empty() ? "" : unit.substr(1);
  const int shift = unit.starts_with('k') ? 10 : unit.starts_with('g') ? 30 : 20;
  const double bytes = std::ldexp(to_number(lower.substr(0, digits)).value_or(0), shift);
  if (!(bytes >= 1 && bytes < 0x1p50) || !(rest.empty() || rest == "b" || rest == "ib"))
    throw Refused("{} {} is not a size; write it as 512M or 2G", value.option, in_quotes(value.text));
  return static_cast<Index>(bytes);
}

std::function<void(const Value&)> store(std::vector<PixelMap>& maps) {
  return [&](const Value& value) {
    if (config::file_part(value.text).empty())
      throw Refused("{}: {} names no file", value.option, in_quotes(value.text));
    maps.push_back({config::absolute_spec(value.text)});
  };
}

Option output_option(const std::string& what, std::string& path) {
  return {"output,o", "FILE", what, store(path), Option::path | Option::set_by_campaign};
}

Options destination_options(const std::string& what, std::string& path, bool& overwrite) {
  return {output_option(what, path),
          {"overwrite", "",
           "Replace an existing output, once the new one is whole. With --resume, only if the inputs or "
           "options changed.",
           store(overwrite), Option::set_by_campaign}};
}

Options reading_options(Input& input) {
  static constexpr std::array<std::string_view, 3> routes{"pread", "mmap", "direct"};
  return {
      heading("Reading"),
      {"frames", "A:B:S",
       "The frames to use, as Python slices of the joined inputs: 0:100 or 0:7,9:20. Default: all.",
       store(input.frames)},
      {"read", "pread|mmap|direct",
       "How workers get the bytes; direct is HDF5's direct chunk read. Default: pread.",
       [&](const Value& value) { input.route = value.one_of<ReadRoute>(routes); }},
      {"read-memory", "SIZE",
       "Each rank's memory for decoded frames, clipping and the median, such as 512M or 2G. Default: 320M.",
       [&](const Value& value) { input.memory_bytes = parse_memory(value); }},
      {"raw", "DTYPE:ROWSxCOLS[:FILE_HEADER[:FRAME_HEADER[:FRAME_FOOTER]]]",
       "The inputs are plain binary frames; a NumPy dtype such as '<u2', and sizes in bytes.",
       store(input.raw)},
      {"channel", "NAME",
       "The channel of a Dectris or Lima2 threshold axis, by name or by number from 0. Default: the first.",
       store(input.channel)},
      {"keep-order", "", "Take an @list in the order of its lines, not in natural order.",
       store(input.keep_order)},
      {"open-every-file", "",
       "Count the frames of each file of a long image series before starting, where the files differ.",
       store(input.open_every_file)},
  };
}

Options scan_options(Input& input) {
  return {
      heading("The scan"),
      {"scan-shape", "A,B", "The scan has A lines of B points. Default: the input's own shape.",
       [&](const Value& value) { input.scan_shape = parse_extents(value.text, value.option); }},
      {"zigzag", "", "Every second line of the scan was recorded backwards.", store(input.zigzag)},
      {"grid", "SLOW,FAST",
       "With --scan-shape: put each row into the cell of an even grid that is nearest to these motors' "
       "measured positions. A cell is the mean of its rows.",
       [&](const Value& value) { input.grid = split(value.text, ','); }, Option::path},
      {"copy", "::NAME",
       "Carry a motor or counter along: a dataset, a key of the images' headers, or as FILE::NAME also a "
       "column of a table.",
       store(input.copies), Option::path | Option::repeatable},
  };
}

Options pixel_options(Corrections& corrections, bool& detector_mask, ValidPixels& valid) {
  return {
      heading("Which pixels count"),
      {"mask", "FILE", "Leave out the pixels where it is not 0. Several are joined.",
       store(corrections.masks), Option::path | Option::repeatable},
      {"flip-mask", "", "The masks' rows are reversed, as in Dioptas's .mask files.",
       store(valid.flip_masks)},
      {"no-detector-mask", "", "Keep the pixels of the model's gaps and of the input's pixel_mask.",
       store(detector_mask, false)},
      {"no-detector-range", "",
       "Keep the values that the input or the model calls invalid, such as those above saturation_value.",
       store(valid.detector_range, false)},
      {"valid-range", "MIN:MAX",
       "Leave a pixel out of a frame in which it lies outside this. An end may be empty.",
       [&](const Value& value) {
         valid.range = value.pair(':', {{-HUGE_VAL, HUGE_VAL}});
       }},
  };
}

Options trouble_options(Output& output) {
  const auto set_timeout = [&](const Value& value) {
    output.stall_timeout = value.finite();
    if (output.stall_timeout < 1)
      throw Refused("{} is {}; give a number of seconds, 1 or more", value.option, value.text);
  };
  return {
      heading("Running"),
      {"on-bad-frame", "stop|skip", "Stop (the default), or go on without the frame and end with code 3.",
       [&](const Value& value) { output.skip_bad_frames = value.text == "skip"; }},
      {"stall-timeout", "SECONDS",
       fmt::format("Give up on a rank that is silent for this long. Default: {:g}.", default_stall_timeout),
       set_timeout},
  };
}

Option write_option(WriteMode& mode) {
  static constexpr std::array<std::string_view, 3> modes{"subfiles", "collective", "virtual"};
  return {"write", "subfiles|collective|virtual",
          "Merge each rank's own files (the default), write one file through parallel HDF5, or keep "
          "the ranks' files under a virtual dataset.",
          [&](const Value& value) { mode = value.one_of<WriteMode>(modes); }};
}

Options blank_options(Analysis& analysis) {
  return {{"subtract", "BLANK",
           "Subtract the mean of this result's good rows, with its errors. It needs the same bins.",
           store(analysis.subtract), Option::path},
          {"subtract-scale", "F", "Subtract F times the blank. Default: 1.",
           [&](const Value& value) { analysis.subtract_scale = value.finite(); }}};
}

Options step_options(Analysis& analysis) {
  return {
      {"baseline", "METHOD:N",
       "Find each pattern's baseline, with snip:HALF_WIDTH_IN_BINS or arpls:LAMBDA. Windows and fits then "
       "work above it.",
       store(analysis.baseline)},
      {"window", "NAME=A:B",
       "The area and the centroid above a straight line through the ends of this range.",
       store(analysis.windows), Option::repeatable},
      {"fit", "NAME=A:B[:CENTRE,...]",
       "Fit a pseudo-Voigt on a straight line in this range, or one for each rough centre.",
       store(analysis.fits), Option::repeatable},
      {"strain", "NAME=D0",
       "The strain tensor, from the fit NAME of a cake and the ring's spacing without strain in angstroms.",
       store(analysis.strains), Option::repeatable}};
}

std::string command_text(const std::string& command, const Arguments& arguments) {
  std::string text = "ringfold " + command;
  for (const std::string& input : arguments.operands) text += " " + shell_word(input);
  for (const auto& [name, value] : arguments.options)
    text += " --" + name + (value.empty() ? "" : "=" + shell_word(value));
  return text;
}

Option report_option(std::string& path) {
  return {"report", "FILE", "Write the counts and timings as JSON.", store(path), Option::path};
}

Option resume_option(bool& resume) {
  return {"resume", "", "Finish an earlier run. Starts if there is none, and does nothing if it is finished.",
          store(resume), Option::set_by_campaign};
}

Option json_option(bool& json) { return {"json", "", "Print JSON, for scripts.", store(json)}; }

Options result_options(std::vector<Slice>& rows, std::string& name) {
  return {{"frames", "A:B:S", "The result's frames to use, as Python slices or numbers. Default: all.",
           store(rows)},
          {"name", "NAME", "Which of several outputs, such as sector_0. Default: the first.", store(name)}};
}

Options storage_options(convert::Storage& storage, Output& output) {
  return destination_options(
             "The stack to write. Its ending chooses the format: .h5 or .nxs, .zarr, .hspy, .zspy.",
             output.path, output.overwrite) +
         Options{
             {"codec",
              "bitshuffle-lz4|bitshuffle-zstd|lz4|zstd|blosc|gzip|shuffle-gzip|none|bitshuffle|bslz4|deflate",
              "Compression. Default: bitshuffle-lz4 for HDF5, blosc (bitshuffle and LZ4) for Zarr, "
              "shuffle-gzip for .hspy. bitshuffle and bslz4 are short for the first; deflate is gzip.",
              store(storage.codec)},
             {"level", "N", "Compression level: 1 to 22 for zstd, 1 to 9 for gzip and blosc.",
              [&](const Value& value) { storage.level = value.integer(); }},
             {"zarr-version", "N",
              "The format of a .zarr output: 2 (default), which every reader opens, or 3.",
              [&](const Value& value) { storage.zarr_version = value.integer(2, 3); }},
         };
}

}  // namespace ringfold::cli
