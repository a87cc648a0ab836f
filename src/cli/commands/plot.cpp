#include <cmath>
#include "base/file.hpp"
#include "base/text.hpp"

#include "cli/command.hpp"
#include "cli/options/shared_options.hpp"
#include "cli/plot/views.hpp"
#include "io/frames/stack.hpp"

namespace ringfold::cli {
namespace {

struct Picture {
  std::string path;
  bool overwrite = false;
  std::string kind;
  std::vector<Slice> rows;
  std::string name;
  std::optional<plot::Window> window;
  bool log = false;
  std::string title;
};

plot::Chart chart_of(const std::string& input, const Picture& picture) {
  std::string kind = picture.kind.empty() && lower_case(input).ends_with(".json") ? "ranks" : picture.kind;
  if (kind == "ranks") return plot::rank_times_chart(read_text_file(input), input);

  const results::Result result(input, picture.name);
  const std::vector<Index> rows = io::Selection(picture.rows, result.rows()).list();
  const plot::View view{result, rows, picture.window};
  if (kind.empty())
    kind = result.pattern().axes.size() > 1 ? "cake" : rows.size() == 1 ? "pattern" : "waterfall";
  plot::Chart chart = kind == "pattern"     ? plot::pattern_chart(view)
                      : kind == "waterfall" ? plot::waterfall_chart(view)
                      : kind == "cake"      ? plot::cake_chart(view)
                                            : plot::map_chart(view);
  chart.log = picture.log;
  return chart;
}

ExitCode run_plot(const std::string& input, const Picture& picture) {
  if (picture.path.empty()) throw Refused("name the picture with -o FILE.png or -o FILE.svg");
  plot::check_picture_name(picture.path);
  results::check_destination({picture.path, picture.overwrite, {input}});
  plot::Chart chart = chart_of(input, picture);
  if (!picture.title.empty()) chart.title = picture.title;
  plot::draw(chart, picture.path);
  return ExitCode::done;
}

}  // namespace

Command plot_command() {
  const auto picture = std::make_shared<Picture>();
  return {
      .name = "plot",
      .summary = "Draw a result, or each rank's time from a report",
      .operands = "OUT.h5|REPORT.json",
      .options = destination_options("The picture; its name ends in .png or .svg.", picture->path,
                                     picture->overwrite) +
                 result_options(picture->rows, picture->name) +
                 Options{{"kind", "pattern|waterfall|cake|map|ranks",
                          "What to draw. Default: a waterfall; a pattern for one frame, a cake for a 2D "
                          "result, and ranks for a .json file.",
                          store(picture->kind)},
                         {"radial-range", "A:B",
                          "The part of the radial axis to draw, or to average for a map. Default: all.",
                          [picture](const Value& value) {
                            const Interval range = value.pair(':', {{-HUGE_VAL, HUGE_VAL}});
                            picture->window = {range.low, range.high};
                          }},
                         {"log", "", "Draw intensities on a logarithmic scale.", store(picture->log)},
                         {"title", "TEXT", "Default: the name of the file.", store(picture->title)}},
      .examples = {"ringfold plot out.h5 -o waterfall.png --log",
                   "ringfold plot out.h5 -o frame7.svg --frames 7",
                   "ringfold plot scan.h5 -o map.png --kind map --radial-range 19.8:20.4",
                   "ringfold plot report.json -o ranks.png"},
      .run = on_root([picture](const Arguments& arguments) {
        return run_plot(only_operand(arguments, "plot OUT.h5 -o FILE.png"), *picture);
      }),
  };
}

}  // namespace ringfold::cli
