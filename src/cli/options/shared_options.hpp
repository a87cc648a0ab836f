// The options that several commands have.
#pragma once

#include "cli/options/options.hpp"
#include "job/convert/stack_file.hpp"
#include "ringfold/job.hpp"

namespace ringfold::cli {

/// `what` is the help.
Option output_option(const std::string& what, std::string& path);
/// That, and --overwrite.
Options destination_options(const std::string& what, std::string& path, bool& overwrite);
Options reading_options(Input& input);
Options scan_options(Input& input);
/// --mask, --no-detector-mask and --valid-range.
Options pixel_options(Corrections& corrections, bool& detector_mask, ValidPixels& valid);
/// --on-bad-frame and --stall-timeout.
Options trouble_options(Output& output);
Option write_option(WriteMode& mode);
/// --subtract and --subtract-scale.
Options blank_options(Analysis& analysis);
/// --baseline, --window, --fit and --strain.
Options step_options(Analysis& analysis);
Option report_option(std::string& path);
Option resume_option(bool& resume);
Option json_option(bool& json);
/// --frames and --name, for a command that reads a result.
Options result_options(std::vector<Slice>& rows, std::string& name);
Options storage_options(convert::Storage& storage, Output& output);

/// The command line as a result records it.
std::string command_text(const std::string& command, const Arguments& arguments);

/// "512", "512M", "2GiB": mebibytes unless a unit follows.
Index parse_memory(const Value& value);

/// Adds "FILE" or "FILE::/dataset".
std::function<void(const Value&)> store(std::vector<PixelMap>& maps);

}  // namespace ringfold::cli
