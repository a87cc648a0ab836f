#include "compute/steps/settings.hpp"

#include <algorithm>
#include <cmath>
#include <set>

#include "base/error.hpp"
#include "base/text.hpp"
#include "compute/steps/curve.hpp"
#include "compute/steps/peak_fit.hpp"

namespace ringfold::steps {
namespace {

/// NaN unless the text is a finite number, so that every comparison fails.
double finite_number(std::string_view text) {
  const double number = to_number(text).value_or(missing);
  return std::isfinite(number) ? number : missing;
}

/// NAME=REST. The name becomes an HDF5 group and the head of a table's column, so it is kept plain.
std::pair<std::string, std::string_view> split_name(std::string_view text, std::string_view option,
                                                    std::string_view example) {
  constexpr std::size_t longest = 64;
  const std::size_t equals = text.find('=');
  const std::string_view name = trim(text.substr(0, equals));
  if (equals == std::string_view::npos || name.empty()) {
    throw Refused("{} {} has no name; write it as in {}", option, in_quotes(text), example);
  }
  const auto is_plain = [](char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '_' ||
           c == '-' || c == '.';
  };
  if (name.size() > longest || name[0] == '.' || !std::all_of(name.begin(), name.end(), is_plain)) {
    throw Refused("{}: the name {} cannot be used; take up to {} letters, digits and underscores", option,
                  in_quotes(name), longest);
  }
  return {std::string(name), text.substr(equals + 1)};
}

RangeSetting parse_range(std::string_view text, std::string_view option, std::size_t most_pieces,
                         std::string_view example) {
  const auto [name, rest] = split_name(text, option, example);
  const std::vector<std::string> pieces = split(rest, ':');
  if (pieces.size() < 2 || pieces.size() > most_pieces ||
      !(finite_number(pieces[0]) < finite_number(pieces[1]))) {
    throw Refused("{} {} needs a range from a lower to a higher number, as in {}", option, in_quotes(text),
                  example);
  }
  RangeSetting setting{name, {finite_number(pieces[0]), finite_number(pieces[1])}, {}};
  if (pieces.size() == 2) return setting;
  for (const std::string& piece : split(pieces[2], ',')) {
    const double centre = finite_number(piece);
    if (!(centre >= setting.range.low && centre <= setting.range.high) ||
        std::count(setting.centres.begin(), setting.centres.end(), centre) > 0) {
      throw Refused("{} {}: the centre {} must be a number within the range, and differ from the others",
                    option, in_quotes(text), in_quotes(piece));
    }
    setting.centres.push_back(centre);
    if (std::ssize(setting.centres) > most_peaks) {
      throw Refused("{} {} has more than {} peaks; split it into several fits", option, name, most_peaks);
    }
  }
  return setting;
}

}  // namespace

BaselineSetting parse_baseline(std::string_view text) {
  const std::vector<std::string> pieces = split(text, ':');
  const std::string method = lower_case(trim(pieces[0]));
  const double number = pieces.size() == 2 ? finite_number(pieces[1]) : missing;
  if (method == "snip" && number >= 1 && number == std::floor(number))
    return {BaselineSetting::Method::snip, number};
  // Beyond this, the weights are lost in rounding beside lambda.
  if (method == "arpls" && number > 0 && number <= 1e13) return {BaselineSetting::Method::arpls, number};
  throw Refused(
      "--baseline is {}; give snip with a half width in whole bins, as in snip:20, or arpls with a stiffness "
      "up to 1e13, as in arpls:1e5",
      in_quotes(text));
}

RangeSetting parse_window(std::string_view text) {
  return parse_range(text, "--window", 2, "alpha=13.5:14.8");
}

RangeSetting parse_fit(std::string_view text) {
  return parse_range(text, "--fit", 3, "alpha=13.5:14.8, or pair=13.5:15.2:14.1,14.6 for two peaks");
}

StrainSetting parse_strain(std::string_view text) {
  const auto [name, rest] = split_name(text, "--strain", "alpha=2.027");
  if (!(finite_number(rest) > 0)) {
    throw Refused("--strain {} needs the spacing without strain in angstroms, as in alpha=2.027",
                  in_quotes(text));
  }
  return {name, finite_number(rest)};
}

void check_names(const Settings& settings) {
  std::set<std::pair<std::string, std::string>> seen;
  const auto add = [&seen](const char* option, const std::string& name) {
    if (!seen.emplace(option, name).second) {
      throw Refused("{} is given twice with the name {}; give each its own name", option, name);
    }
  };
  for (const RangeSetting& window : settings.windows) add("--window", window.name);
  for (const RangeSetting& fit : settings.fits) add("--fit", fit.name);
  for (const StrainSetting& strain : settings.strains) {
    add("--strain", strain.fit);
    if (!seen.contains({"--fit", strain.fit})) {
      throw Refused("--strain {0} needs a fit of that name; add --fit {0}=A:B around the ring", strain.fit);
    }
  }
}

std::string text_of(const BaselineSetting& setting) {
  return std::string(setting.method == BaselineSetting::Method::snip ? "snip:" : "arpls:") +
         number_text(setting.parameter);
}

std::string text_of(const RangeSetting& setting) {
  std::string text =
      fmt::format("{}={}:{}", setting.name, number_text(setting.range.low), number_text(setting.range.high));
  for (std::size_t i = 0; i < setting.centres.size(); ++i) {
    text += fmt::format("{}{}", i == 0 ? ':' : ',', number_text(setting.centres[i]));
  }
  return text;
}

std::string text_of(const StrainSetting& setting) {
  return setting.fit + "=" + number_text(setting.d0_angstrom);
}

}  // namespace ringfold::steps
