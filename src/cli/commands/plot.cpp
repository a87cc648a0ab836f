#include "base/file.hpp"
#include "base/text.hpp"
#include "cli/command.hpp"
#include "cli/plot/views.hpp"
#include "io/frames/stack.hpp"
#include "mpi/session.hpp"

namespace ringfold::cli {
namespace {

std::optional<plot::Window> window_of(const Arguments& arguments) {
  const std::optional<std::string> text = arguments.last("radial-range");
  if (!text) return std::nullopt;
  const std::vector<std::string> ends = split(*text, ':');
  if (ends.size() != 2) throw Refused("--radial-range takes LOW:HIGH, not {}", in_quotes(*text));
  return plot::Window{parse_number(ends[0], "--radial-range"), parse_number(ends[1], "--radial-range")};
}

plot::Chart chart_of(const std::string& input, const Arguments& arguments) {
  std::string kind = arguments.last("kind").value_or(lower_case(input).ends_with(".json") ? "ranks" : "");
  if (kind == "ranks") return plot::rank_times_chart(read_text_file(input), input);

  const results::Result result(input, arguments.last("name").value_or(""));
  const std::vector<Index> rows =
      io::Selection(io::parse_slices(arguments.last("frames").value_or(":"), "--frames"), result.rows())
          .list();
  const plot::View view{result, rows, window_of(arguments)};
  if (kind.empty())
    kind = result.pattern().axes.size() > 1 ? "cake" : rows.size() == 1 ? "pattern" : "waterfall";
  plot::Chart chart = kind == "pattern"     ? plot::pattern_chart(view)
                      : kind == "waterfall" ? plot::waterfall_chart(view)
                      : kind == "cake"      ? plot::cake_chart(view)
                                            : plot::map_chart(view);
  chart.log = arguments.has("log");
  return chart;
}

void run_plot(const Arguments& arguments) {
  if (arguments.positional.size() != 1)
    throw Refused("plot takes one result or report: ringfold plot OUT.h5 -o FILE.png");
  const std::string output = arguments.last("output").value_or("");
  if (output.empty()) throw Refused("name the picture with -o FILE.png or -o FILE.svg");
  plot::check_picture_name(output);
  results::check_destination(output, arguments.positional[0], arguments.has("overwrite"));
  plot::Chart chart = chart_of(arguments.positional[0], arguments);
  chart.title = arguments.last("title").value_or(chart.title);
  plot::draw(chart, output);
}

}  // namespace

Command plot_command() {
  return {
      .name = "plot",
      .summary = "Draw a result, or each rank's time from a report",
      .operands = "OUT.h5|REPORT.json",
      .options =
          {
              {"output,o", "FILE", "The picture; its name ends in .png or .svg.", Option::Kind::path},
              {"kind", "pattern|waterfall|cake|map|ranks",
               "What to draw. Default: a waterfall; a pattern for one frame, a cake for a 2D result, and "
               "ranks "
               "for a .json file."},
              {"frames", "A:B:S",
               "The result's frames to draw, as a Python slice or one number. Default: all."},
              {"radial-range", "A:B",
               "The part of the radial axis to draw, or to average for a map. Default: all."},
              {"name", "NAME", "Which of several outputs, such as sector_0. Default: the first."},
              {"log", "", "Draw intensities on a logarithmic scale."},
              {"title", "TEXT", "Default: the name of the file."},
              {"overwrite", "", "Replace a picture that exists."},
          },
      .examples = {"ringfold plot out.h5 -o waterfall.png --log",
                   "ringfold plot out.h5 -o frame7.svg --frames 7",
                   "ringfold plot scan.h5 -o map.png --kind map --radial-range 19.8:20.4",
                   "ringfold plot report.json -o ranks.png"},
      .run =
          [](const Arguments& arguments) {
            mpi::world().from_root([&] { run_plot(arguments); });
            return ExitCode::done;
          },
  };
}

}  // namespace ringfold::cli
