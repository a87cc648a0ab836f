// What is done to each row once it is integrated, and how a user writes that.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/types.hpp"

namespace ringfold::steps {

struct BaselineSetting {
  enum class Method { snip, arpls };

  Method method = Method::snip;
  double parameter = 0;  ///< The half width in bins, or lambda.

  void fields(auto& visit) { visit(method, parameter); }
};

/// A window or a fit.
struct RangeSetting {
  std::string name;
  Interval range;
  std::vector<double> centres;  ///< Of a fit's peaks, in the user's order. Without any, it has one peak.

  void fields(auto& visit) { visit(name, range, centres); }
};

struct StrainSetting {
  std::string fit;
  double d0_angstrom = 0;

  void fields(auto& visit) { visit(fit, d0_angstrom); }
};

struct Settings {
  double blank_scale = 1;
  std::optional<BaselineSetting> baseline;
  std::vector<RangeSetting> windows;
  std::vector<RangeSetting> fits;
  std::vector<StrainSetting> strains;

  void fields(auto& visit) { visit(blank_scale, baseline, windows, fits, strains); }
};

/// These throw Refused. They read "snip:20", "NAME=A:B", "NAME=A:B:CENTRE,CENTRE" and "NAME=D0".
BaselineSetting parse_baseline(std::string_view text);
RangeSetting parse_window(std::string_view text);
RangeSetting parse_fit(std::string_view text);
StrainSetting parse_strain(std::string_view text);

/// Refuses a name that comes twice, and a strain without its fit.
void check_names(const Settings& settings);

/// One spelling for each setting, which reads back as the same.
std::string text_of(const BaselineSetting& setting);
std::string text_of(const RangeSetting& setting);
std::string text_of(const StrainSetting& setting);

}  // namespace ringfold::steps
