#include "cli/campaign/dataset.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <filesystem>
#include <set>

#include "base/failure.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"
#include "cli/campaign/exporting.hpp"
#include "cli/campaign/table.hpp"
#include "cli/options/integrate_options.hpp"
#include "io/formats/hdf5/scan_list.hpp"
#include "io/formats/inputs.hpp"

namespace ringfold::campaign {
namespace {

namespace fs = std::filesystem;

using Words = std::map<std::string, std::string, std::less<>>;

/// A dataset before the overrides.
struct Draft {
  std::vector<std::string> inputs;
  Words words;  ///< What "{name}" and its like stand for.
  std::string output;
  Settings settings;
  Settings cells;  ///< From a table, where braces are plain text.
  std::vector<Settings> exports;
  bool from_glob = false;

  const std::string& name() const { return words.at("name"); }
};

std::string file_of(const std::string& input) { return io::parse_address(input).path; }

/// One spelling for each path. Links are not followed.
fs::path normal(const std::string& path) {
  const auto full = fs::absolute(path).lexically_normal();
  return full.has_filename() ? full : full.parent_path();
}

/// Replaces each "{word}", once: braces in a file's name stay as they are.
std::string expand(std::string_view pattern, const Words& words) {
  std::string text;
  for (std::size_t open = 0; (open = pattern.find('{')) != pattern.npos;) {
    const auto close = pattern.find('}', open);
    const auto word = words.find(pattern.substr(open + 1, close - open - 1));
    if (close == pattern.npos || word == words.end()) {
      throw Refused(
          "{} starts with none of {{stem}}, {{folder}}, {{directory}}, {{scan}} where the input names a scan "
          "and, outside \"name\", {{name}}",
          in_quotes(pattern.substr(open)));
    }
    text += fmt::format("{}{}", pattern.substr(0, open), word->second);
    pattern.remove_prefix(close + 1);
  }
  return text.append(pattern);
}

/// `name` and `output` take the place of the entry's patterns, unless they are empty.
Draft make_draft(const Entry& entry, const std::vector<std::string>& inputs, const std::string& name = "",
                 const std::string& output = "") {
  const auto path = normal(file_of(inputs.front()));
  Words words{
      {"stem", path.stem()}, {"folder", path.parent_path().filename()}, {"directory", path.parent_path()}};
  const std::string dataset = io::parse_address(inputs.front()).dataset;
  if (const std::string scan = io::scan_name_of(dataset); !scan.empty())
    words.emplace("scan", io::is_scan_pattern(dataset) ? "scans" : scan);
  const char* usual = io::is_scan_pattern(io::parse_address(entry.glob).dataset) ? "{stem}_{scan}" : "{stem}";
  words.emplace("name", name.empty() ? expand(entry.name.empty() ? usual : entry.name, words) : name);
  Draft draft{inputs,         words, output.empty() ? expand(entry.output, words) : output,
              entry.settings, {},    entry.exports};
  words.emplace("source", "{source}");  // The export fills it in.
  for (Settings& settings : draft.exports) settings["output"][0] = expand(settings["output"][0], words);
  return draft;
}

void add_glob(const Entry& entry, const FindScans& find_scans, std::vector<Draft>& drafts, Notices& notices) {
  const io::Address pattern = io::parse_address(entry.glob);
  const auto paths = io::match_glob(pattern.path);
  if (paths.empty()) notices.push_back(fmt::format("no file matches {}", in_quotes(pattern.path)));
  const std::size_t before = drafts.size();
  for (const auto& path : paths) {
    // A file that cannot be read becomes one dataset, which fails with the cause.
    std::vector<io::Address> inputs{{path, pattern.dataset}};
    Notices unheard;
    attempt([&] { inputs = find_scans ? find_scans(inputs[0]) : io::match_scans(inputs[0], unheard); });
    for (const io::Address& input : inputs) {
      drafts.push_back(make_draft(entry, {input.text()}));
      drafts.back().from_glob = true;
    }
  }
  if (!paths.empty() && drafts.size() == before)
    notices.push_back(fmt::format("no scan that matches {} holds frames", in_quotes(entry.glob)));
}

std::vector<std::string> cell_values(const Option& option, const std::string& cell) {
  option.check_choice(cell);
  if (!option.value.empty()) return {cell};
  const auto word = lower_case(cell);
  if (word == "true" || word == "yes" || word == "1") return {""};
  if (word == "false" || word == "no" || word == "0") return {};
  throw Refused("{} takes true or false, not {}", option.long_name(), in_quotes(cell));
}

const Option& column_option(const Options& options, const std::string& column) {
  try {
    return find_setting(options, column);
  } catch (const Refused& error) {
    throw Refused("{} (a column of notes is headed \"comment\")", error.what());
  }
}

Draft row_draft(const Entry& entry, const Table& table, const TableRow& row, const Options& options) {
  std::vector<std::string> inputs;
  std::string name, output;
  Settings cells;
  for (std::size_t i = 0; i < row.cells.size(); ++i) {
    const auto& column = table.columns[i];
    const auto& cell = row.cells[i];
    if (cell.empty() || column == "comment") continue;
    if (column == "input") {
      inputs.push_back(cell);
    } else if (column == "name") {
      name = cell;
    } else if (column == "output") {
      output = cell;
    } else {
      const Option& option = column_option(options, column);
      if (cells.contains(column) && !option.is(Option::repeatable))
        throw Refused("{} has two values", column);
      auto& values = cells[column];
      for (const auto& value : cell_values(option, cell)) values.push_back(value);
    }
  }
  if (inputs.empty()) throw Refused("its input is empty");
  Draft draft = make_draft(entry, inputs, name, output);
  draft.cells = cells;
  return draft;
}

void add_table(const Entry& entry, const Options& options, std::vector<Draft>& drafts, Notices& notices) {
  const auto text = read_text_file(entry.table, limits::header_bytes);
  std::string place = entry.table;
  try {
    const Table table = parse_table(text, "input");
    for (const TableRow& comment : table.doubtful_comments) {
      notices.push_back(fmt::format(
          "{}, line {} is passed over as a comment; if {} is a sample's cell, put it in quotation marks",
          entry.table, comment.line, in_quotes(comment.cells.front())));
    }
    for (const auto& row : table.rows) {
      place = fmt::format("{}, line {}", entry.table, row.line);
      drafts.push_back(row_draft(entry, table, row, options));
    }
  } catch (const Refused& error) {
    throw Refused("{}: {}", place, error.what());
  }
}

/// Where results lie beside their inputs, a glob finds them, and what is kept beside them, the second time.
void drop_own_results(std::vector<Draft>& drafts) {
  std::set<fs::path> outputs;
  for (const auto& draft : drafts) {
    const auto output = normal(draft.output);
    if (output == normal(file_of(draft.inputs.front()))) {
      throw Refused("the output of {} is its own input; change \"output\"", in_quotes(draft.name()));
    }
    outputs.insert(output);
    for (const Settings& settings : draft.exports) outputs.insert(normal(settings.at("output")[0]));
  }
  std::erase_if(drafts, [&outputs](const Draft& draft) {
    auto path = normal(file_of(draft.inputs.front()));
    return draft.from_glob && (outputs.contains(path) || outputs.contains(path.replace_extension()));
  });
}

void check_unique(const std::vector<Draft>& drafts) {
  std::map<std::string, const Draft*> names, outputs;
  for (const auto& draft : drafts) {
    const auto* same_name = names.emplace(draft.name(), &draft).first->second;
    if (same_name != &draft) {
      throw Refused(
          "{} and {} are both called {}; tell them apart with \"name\", such as \"{{folder}}_{{stem}}{}\"",
          same_name->inputs.front(), draft.inputs.front(), in_quotes(draft.name()),
          draft.words.contains("scan") ? "_{scan}" : "");
    }
    const auto* same_output = outputs.emplace(normal(draft.output), &draft).first->second;
    if (same_output != &draft) {
      throw Refused("{} and {} would both write {}; put {{name}} into \"output\"",
                    in_quotes(same_output->name()), in_quotes(draft.name()), draft.output);
    }
    for (const Settings& settings : draft.exports) {
      const std::string& path = settings.at("output")[0];
      if (path.find("{source}") != std::string::npos || outputs.emplace(normal(path), &draft).second)
        continue;
      throw Refused("{} would be written twice; put {{name}} into \"export\"", path);
    }
  }
}

bool matches_name(const std::string& pattern, const std::string& name) {
  return pattern == name || fnmatch(pattern.c_str(), name.c_str(), 0) == 0;
}

bool applies(const Override& rule, const Draft& draft) { return matches_name(rule.match, draft.name()); }

NamedTexts listed(const Settings& settings) {
  NamedTexts options;
  for (const auto& [name, values] : settings) {
    for (const auto& value : values) options.emplace_back(name, value);
  }
  return options;
}

Dataset finish(const Draft& draft, const Manifest& manifest, const Options& options) {
  Settings settings;
  const auto lay_over = [&](const Settings& layer, bool has_patterns) {
    for (const auto& [name, values] : layer) {
      settings[name] = values;
      if (!has_patterns || !find_option(options, name).is(Option::path)) continue;
      for (auto& value : settings[name]) value = expand(value, draft.words);
    }
  };
  lay_over(manifest.settings, true);
  lay_over(draft.settings, true);
  lay_over(draft.cells, false);
  for (const auto& rule : manifest.overrides) {
    if (applies(rule, draft)) lay_over(rule.settings, true);
  }

  Dataset dataset{draft.name(), draft.output, {draft.inputs, listed(settings)}};
  for (const Settings& one : draft.exports) dataset.exports.push_back({{}, listed(one)});
  check_exports(dataset);
  return dataset;
}

}  // namespace

job::Integration Dataset::job(Notices& notices) const {
  job::Integration job = cli::make_integration(arguments, notices);
  job.output.path = output;
  job.output.resume = job.output.overwrite = true;
  job.command += fmt::format(" -o {} --resume --overwrite", shell_word(output));
  return job;
}

std::vector<Dataset> list_datasets(const Manifest& manifest, const Options& table, Notices& notices,
                                   const FindScans& find_scans) {
  std::vector<Draft> drafts;
  for (const auto& entry : manifest.entries) {
    if (!entry.glob.empty()) add_glob(entry, find_scans, drafts, notices);
    if (!entry.table.empty()) add_table(entry, table, drafts, notices);
    if (!entry.inputs.empty()) drafts.push_back(make_draft(entry, entry.inputs));
  }
  drop_own_results(drafts);
  check_unique(drafts);
  if (drafts.empty() && !find_scans)
    throw Refused("it finds no dataset; paths start at the manifest's own folder");

  for (const auto& rule : manifest.overrides) {
    if (std::none_of(drafts.begin(), drafts.end(),
                     [&](const Draft& draft) { return applies(rule, draft); })) {
      notices.push_back(fmt::format("the override for {} matches no dataset's name", in_quotes(rule.match)));
    }
  }
  std::vector<Dataset> datasets;
  datasets.reserve(drafts.size());
  for (const auto& draft : drafts) datasets.push_back(finish(draft, manifest, table));
  return datasets;
}

std::vector<Dataset> select(std::vector<Dataset> datasets, const std::vector<std::string>& names) {
  if (names.empty()) return datasets;
  std::vector<std::string> all;
  all.reserve(datasets.size());
  for (const Dataset& dataset : datasets) all.push_back(dataset.name);
  const std::set<std::string> known(all.begin(), all.end());
  std::set<std::string> chosen;
  for (const std::string& word : names) {
    // A dataset's own name is no pattern, whatever signs it holds.
    std::vector<std::string> matches = known.contains(word) ? std::vector{word} : all;
    std::erase_if(matches, [&](const std::string& name) { return !matches_name(word, name); });
    if (matches.empty()) throw Refused("no dataset is called {}{}", in_quotes(word), suggestion(word, all));
    chosen.insert(matches.begin(), matches.end());
  }
  std::erase_if(datasets, [&](const Dataset& dataset) { return !chosen.contains(dataset.name); });
  return datasets;
}

}  // namespace ringfold::campaign
