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
Option report_option(std::string& path);
Option resume_option(bool& resume);
Option json_option(bool& json);
/// --frames and --name, for a command that reads a result.
Options result_options(std::vector<Slice>& rows, std::string& name);
Options storage_options(convert::Storage& storage, Output& output);

/// Adds "FILE" or "FILE::/dataset".
std::function<void(const Value&)> store(std::vector<PixelMap>& maps);

}  // namespace ringfold::cli
