// A manifest as written: docs/campaigns.md has the format.
#pragma once

#include <map>

#include "cli/options/options.hpp"
#include "job/team/launch.hpp"

namespace ringfold::campaign {

using cli::Arguments;
using cli::Option;
using cli::Options;

/// Options by name. A switch that is on has one empty value; no value at all takes an option back.
using Settings = std::map<std::string, std::vector<std::string>>;

/// Has exactly one of `glob`, `table` and `inputs`.
struct Entry {
  std::string glob;
  std::string table;
  std::vector<std::string> inputs;
  std::string name;  ///< Empty for the usual one.
  std::string output;
  Settings settings;
  std::vector<Settings> exports;  ///< Options of `export`, with "output".
};

struct Override {
  std::string match;
  Settings settings;
};

struct SlurmSettings {
  Index jobs = 1;
  std::vector<std::string> launcher = {"srun", "--mpi=" + job::srun_plugin(), "--kill-on-bad-exit"};
  Settings sbatch;
};

struct Manifest {
  Settings settings;
  std::vector<Entry> entries;
  std::vector<Override> overrides;
  SlurmSettings slurm;
};

/// Checks the options against `table`, and opens no file. Throws Refused.
Manifest parse_manifest(std::string_view json, const Options& table);

/// Refuses what `table` lacks, and the options that the campaign itself sets.
const Option& find_setting(const Options& table, std::string_view name);

}  // namespace ringfold::campaign
