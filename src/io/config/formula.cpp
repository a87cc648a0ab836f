#include "io/config/formula.hpp"

#include <mpParser.h>
#include <mpValReader.h>

#include <algorithm>
#include <cmath>
#include <deque>

#include "base/error.hpp"
#include "base/text.hpp"

namespace ringfold::config {
namespace {

constexpr std::size_t longest_formula = 2000;

/// The C library's double-precision functions depend on the CPU, and its long double ones do not.
using Wide = long double;
using Arguments = const Wide*;
using Rule = Wide (*)(Arguments);

/// One of the parser's functions or operators.
template <class Kind>
class Callback final : public Kind {
 public:
  explicit Callback(Rule rule, auto... settings) : Kind(settings...), rule_(rule) {}

  void Eval(mup::ptr_val_type& result, const mup::ptr_val_type* given, int count) override {
    std::array<Wide, 3> arguments{};
    for (int k = 0; k < count; ++k) arguments.at(k) = given[k]->GetFloat();
    *result = static_cast<double>(rule_(arguments.data()));
  }
  const char* GetDesc() const override { return ""; }
  mup::IToken* Clone() const override { return new Callback(*this); }

 private:
  Rule rule_;
};

struct Function {
  const char* name;
  int arguments;
  Rule rule;
};

constexpr auto functions = std::to_array<Function>({
    {"sin", 1, [](Arguments x) { return std::sin(*x); }},
    {"cos", 1, [](Arguments x) { return std::cos(*x); }},
    {"tan", 1, [](Arguments x) { return std::tan(*x); }},
    {"arcsin", 1, [](Arguments x) { return std::asin(*x); }},
    {"arccos", 1, [](Arguments x) { return std::acos(*x); }},
    {"arctan", 1, [](Arguments x) { return std::atan(*x); }},
    {"arctan2", 2, [](Arguments x) { return std::atan2(x[0], x[1]); }},
    {"sinh", 1, [](Arguments x) { return std::sinh(*x); }},
    {"cosh", 1, [](Arguments x) { return std::cosh(*x); }},
    {"tanh", 1, [](Arguments x) { return std::tanh(*x); }},
    {"arcsinh", 1, [](Arguments x) { return std::asinh(*x); }},
    {"arccosh", 1, [](Arguments x) { return std::acosh(*x); }},
    {"arctanh", 1, [](Arguments x) { return std::atanh(*x); }},
    {"exp", 1, [](Arguments x) { return std::exp(*x); }},
    {"expm1", 1, [](Arguments x) { return std::expm1(*x); }},
    {"log", 1, [](Arguments x) { return std::log(*x); }},
    {"log10", 1, [](Arguments x) { return std::log10(*x); }},
    {"log1p", 1, [](Arguments x) { return std::log1p(*x); }},
    {"sqrt", 1, [](Arguments x) { return std::sqrt(*x); }},
    {"abs", 1, [](Arguments x) { return std::abs(*x); }},
    {"floor", 1, [](Arguments x) { return std::floor(*x); }},
    {"ceil", 1, [](Arguments x) { return std::ceil(*x); }},
    {"fmod", 2, [](Arguments x) { return std::fmod(x[0], x[1]); }},
    {"hypot", 2, [](Arguments x) { return std::hypot(x[0], x[1]); }},
    {"where", 3, [](Arguments x) { return x[0] != 0 ? x[1] : x[2]; }},
});

struct Operator {
  const char* name;
  int precedence;
  Rule rule;
};

constexpr auto operators = std::to_array<Operator>({
    {"+", mup::prADD_SUB, [](Arguments x) { return x[0] + x[1]; }},
    {"-", mup::prADD_SUB, [](Arguments x) { return x[0] - x[1]; }},
    {"*", mup::prMUL_DIV, [](Arguments x) { return x[0] * x[1]; }},
    {"/", mup::prMUL_DIV, [](Arguments x) { return x[0] / x[1]; }},
    {"%", mup::prMUL_DIV, [](Arguments x) { return x[0] - std::floor(x[0] / x[1]) * x[1]; }},
    {"**", mup::prPOW, [](Arguments x) { return std::pow(x[0], x[1]); }},
    {"<", mup::prRELATIONAL2, [](Arguments x) { return x[0] < x[1] ? 1.0L : 0; }},
    {"<=", mup::prRELATIONAL2, [](Arguments x) { return x[0] <= x[1] ? 1.0L : 0; }},
    {">", mup::prRELATIONAL2, [](Arguments x) { return x[0] > x[1] ? 1.0L : 0; }},
    {">=", mup::prRELATIONAL2, [](Arguments x) { return x[0] >= x[1] ? 1.0L : 0; }},
    {"==", mup::prRELATIONAL2, [](Arguments x) { return x[0] == x[1] ? 1.0L : 0; }},
    {"!=", mup::prRELATIONAL2, [](Arguments x) { return x[0] != x[1] ? 1.0L : 0; }},
});

/// The library's own packages have other names, and give other meanings to some signs.
void teach_numexpr(mup::ParserX& parser) {
  parser.AddValueReader(new mup::DblValReader);
  parser.DefineOprtChars("+-*/%<>=!");
  for (const Function& one : functions)
    parser.DefineFun(new Callback<mup::ICallback>(one.rule, mup::cmFUNC, one.name, one.arguments));
  for (const Operator& one : operators) {
    parser.DefineOprt(new Callback<mup::IOprtBin>(one.rule, one.name, one.precedence,
                                                  one.precedence == mup::prPOW ? mup::oaRIGHT : mup::oaLEFT));
  }
  parser.DefineInfixOprt(new Callback<mup::IOprtInfix>([](Arguments x) { return -*x; }, "-", mup::prMUL_DIV));
  parser.DefineInfixOprt(new Callback<mup::IOprtInfix>([](Arguments x) { return *x; }, "+", mup::prMUL_DIV));
}

/// The library has more syntax than numexpr, such as comments, lists and "a ? b : c".
std::string fault_in_signs(const std::string& text) {
  if (text.size() > longest_formula) return fmt::format("it is longer than {} characters", longest_formula);
  for (const unsigned char sign : text) {
    if (sign == '^') return "write ** for a power";
    if (sign >= 0x80) return "it has a character that is not ASCII; use plain letters and signs";
    if (std::isalnum(sign) == 0 && std::string_view("_.,() \t+-*/%<>=!").find(sign) == std::string::npos)
      return fmt::format("ringfold does not read {} in a formula", in_quotes(std::string(1, sign)));
  }
  return "";
}

}  // namespace

struct Formula::State {
  std::deque<mup::Value> values;
  std::vector<std::size_t> places;  ///< Of these, among all names.
  mup::ParserX parser{0};
};

Formula::Formula(const std::string& text, const std::vector<std::string>& names, const std::string& what)
    : state_(std::make_unique<State>()) {
  const auto refuse = [&](const std::string& cause) {
    throw Refused("{}: cannot use the formula {}: {}", what, in_quotes(text), cause);
  };
  const std::string formula(trim(text));
  if (const std::string fault = fault_in_signs(formula); !fault.empty()) refuse(fault);
  mup::ParserX& parser = state_->parser;
  try {
    teach_numexpr(parser);
    for (std::size_t k = 0; k < names.size(); ++k) {
      if (formula.find(names[k]) == std::string::npos) continue;
      state_->places.push_back(k);
      parser.DefineVar(names[k], mup::Variable(&state_->values.emplace_back(1.0)));
    }
    parser.SetExpr(formula);
    parser.Eval();
  } catch (const mup::ParserError& error) {
    if (error.GetCode() != mup::ecUNASSIGNABLE_TOKEN) refuse(error.GetMsg());
    std::vector<std::string> known = names;
    for (const Function& one : functions) known.emplace_back(one.name);
    const std::string hint = suggestion(error.GetToken(), known);
    refuse(fmt::format("{} is no motor, parameter, constant or function{}", in_quotes(error.GetToken()),
                       hint.empty() ? "; the file has " + join(names, ", ").substr(0, 300) : hint));
  }
}

Formula::Formula(Formula&&) noexcept = default;
Formula& Formula::operator=(Formula&&) noexcept = default;
Formula::~Formula() = default;

double Formula::operator()(std::span<const double> values) {
  for (std::size_t k = 0; k < state_->places.size(); ++k) state_->values[k] = values[state_->places[k]];
  return state_->parser.Eval().GetFloat();
}

}  // namespace ringfold::config
