// The keys of a config that describe one result.
#pragma once

#include "base/json_value.hpp"
#include "io/config/config.hpp"

namespace ringfold::config {

/// One object of a config: its top level, an output or a detector.
struct ConfigSection {
  JsonValue object;
  Index version = 1;
  std::string file;
  const Overrides* overrides = nullptr;
  Notices* notices = nullptr;

  /// Whether the key is there at all. With a null value, it takes back what the top level said.
  bool has(std::string_view key) const;
  /// The first of these spellings that has a value.
  std::optional<JsonValue> find(std::initializer_list<const char*> keys) const;
  /// Whether a false `flag` cancels the keys that it governs, as it does in pyFAI up to version 4.
  bool cancelled(const char* flag) const;
  /// For a key that has no effect in pyFAI either, though it looks as if it had.
  void note_ignored(const JsonValue& key, std::string_view remedy) const;
};

std::vector<std::string> correction_keys();
void read_correction_files(const ConfigSection& section, Corrections& files);

/// With those of the files.
std::vector<std::string> output_keys();
void read_output(const ConfigSection& section, OutputSetup& output);

}  // namespace ringfold::config
