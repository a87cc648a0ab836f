#include <cmath>
#include <set>

#include "base/file.hpp"
#include "base/text.hpp"
#include "cli/command.hpp"
#include "cli/console.hpp"
#include "cli/options/integrate_options.hpp"
#include "cli/options/shared_options.hpp"
#include "cli/plot/input_frame.hpp"
#include "cli/plot/views.hpp"
#include "cli/plot/watch.hpp"

namespace ringfold::cli {
namespace {

struct Picture {
  std::string path;
  bool overwrite = false;
  plot::Request request;
  bool watch = false;
  bool log = false;
  std::optional<Interval> limits;
  std::optional<std::string> title;
};

/// Those of `integrate` that decide what a frame holds, and where its pixels are.
Options frame_options() {
  const std::set<std::string> names{
      "poni",        "config", "mask",        "flip-mask",   "no-detector-mask", "no-detector-range",
      "valid-range", "dummy",  "delta-dummy", "orientation", "detector-table",   "raw",
      "channel"};
  Options options = integrate_options();
  std::erase_if(options, [&](const Option& option) { return !names.contains(option.long_name()); });
  return options;
}

Options picture_options(Picture& picture) {
  using plot::kind_names;
  plot::Request& request = picture.request;
  return destination_options("The picture; its name ends in .png, .svg or .pdf.", picture.path,
                             picture.overwrite) +
         Options{{"kind", join({kind_names.begin(), kind_names.end()}, "|"),
                  "What to draw. Default: what suits the file and the other options.",
                  [&](const Value& value) { request.kind = value.one_of<plot::Kind>(kind_names); }},
                 {"frames", "A:B:S",
                  "The frames to draw, as Python slices or numbers. Default: all of a result, or an input's "
                  "first.",
                  store(request.frames)},
                 {"name", "NAME",
                  "Which of several outputs, such as sector_0 or 'sector_*'. Several are drawn over each "
                  "other. Default: the first.",
                  store(request.names), Option::repeatable},
                 {"radial-range", "A:B",
                  "The part of the radial axis to draw, or to average for a map or a trend. Default: all.",
                  [&](const Value& value) {
                    request.radial_range = value.pair(':', {{-HUGE_VAL, HUGE_VAL}});
                  }},
                 {"against", "NAME", "A motor or counter, in place of the frame's number.",
                  store(request.against)},
                 {"quantity", "PATH",
                  "What to draw in place of the intensity, such as peaks/a/center, or frame-sum from reduce.",
                  store(request.quantity)},
                 {"fit", "NAME", "Draw this fit of one frame over its data, with the residual.",
                  store(request.fit)},
                 {"sector", "N", "One sector of a cake, from 0.",
                  [&](const Value& value) { request.sector = value.integer(); }},
                 {"component", "N",
                  "One of a quantity's peaks or annuli, from 0. Default: all in a trend, else the first.",
                  [&](const Value& value) { request.component = value.integer(); }},
                 {"ignore-checksums", "", "Also draw rows that have changed since they were written.",
                  store(request.ignore_checksums)},
                 {"watch", "", "Draw again whenever a running job has more rows, until that job has ended.",
                  store(picture.watch)},
                 heading("Appearance"),
                 {"log", "", "Draw the values on a logarithmic scale.", store(picture.log)},
                 {"log-x", "", "Make the horizontal axis logarithmic.", store(request.log_x)},
                 {"limits", "A:B", "The range of the values: of the colours, or of the vertical axis.",
                  [&](const Value& value) { picture.limits = value.pair(); }},
                 {"title", "TEXT", "Default: the name of the file.",
                  [&](const Value& value) { picture.title = value.text; }},
                 {"no-title", "", "Leave the title out, as a journal wants it.",
                  [&](const Value&) { picture.title = ""; }},
                 heading("For --kind frame")} +
         frame_options();
}

/// The arguments among those of `plot` that this table has.
Arguments arguments_among(Arguments arguments, const Options& table) {
  std::erase_if(arguments.options, [&](const auto& given) {
    return std::none_of(table.begin(), table.end(),
                        [&](const Option& option) { return option.long_name() == given.first; });
  });
  return arguments;
}

plot::Chart chart_of_frame(const Arguments& arguments, const Picture& picture, Notices& notices) {
  for (const auto& [name, value] : arguments.options) {
    if (std::set<std::string>{"name", "radial-range", "against", "quantity", "fit", "sector", "component",
                              "log-x"}
            .contains(name))
      throw Refused("--{} applies to a result, and {} is drawn as a frame; integrate it first", name,
                    arguments.operands[0]);
  }
  job::Integration job = make_integration(arguments_among(arguments, frame_options()), notices);
  job.input.frames = picture.request.frames;
  job.input.monitors.clear();
  plot::Chart chart = plot::input_frame_chart(job.input, job.setup, job.setup_files, notices);
  results::check_destination({.path = picture.path,
                              .overwrite = picture.overwrite,
                              .inputs = job.setup_files,
                              .raw = job.input.raw});
  return chart;
}

plot::Chart chart_of(const Arguments& arguments, const Picture& picture, Notices& notices) {
  const std::optional<plot::Kind> kind = picture.request.kind;
  const std::string& input = arguments.operands[0];
  if (kind ? kind == plot::Kind::ranks : lower_case(input).ends_with(".json"))
    return plot::rank_times_chart(read_text_file(only_operand(arguments, "plot REPORT.json -o FILE.png")),
                                  input);
  if (kind ? kind == plot::Kind::frame : !results::is_result(input))
    return chart_of_frame(arguments, picture, notices);
  if (const NamedTexts unused = arguments_among(arguments, frame_options()).options; !unused.empty())
    throw Refused("--{} applies to a detector's frame; add --kind frame, or leave it out", unused[0].first);
  return plot::result_chart(picture.request, notices);
}

ExitCode run_plot(const Arguments& arguments, Picture& picture) {
  if (arguments.operands.empty()) throw Refused("name what to draw: ringfold plot OUT.h5 -o FILE.png");
  if (picture.path.empty()) throw Refused("name the picture with -o FILE.png, FILE.svg or FILE.pdf");
  plot::check_picture_name(picture.path);
  results::check_destination({picture.path, picture.overwrite, arguments.operands});
  picture.request.inputs = arguments.operands;
  std::set<std::string> said;
  const auto draw = [&] {
    Notices notices;
    plot::Chart chart = chart_of(arguments, picture, notices);
    for (const std::string& notice : notices) {
      if (said.insert(notice).second) print_notice(notice);
    }
    chart.log = picture.log;
    chart.limits = picture.limits;
    chart.title = picture.title.value_or(chart.title);
    plot::draw(chart, picture.path);
  };
  if (picture.watch) {
    plot::watch(arguments.operands, draw, print_notice);
  } else {
    draw();
  }
  return ExitCode::done;
}

}  // namespace

Command plot_command() {
  const auto picture = std::make_shared<Picture>();
  return {
      .name = "plot",
      .summary = "Draw a result, a frame with its mask, or each rank's time from a report",
      .operands = "OUT.h5...|INPUT|REPORT.json",
      .options = picture_options(*picture),
      .examples = {"ringfold plot out.h5 -o waterfall.pdf --log --against temperature",
                   "ringfold plot out.h5 -o frame7.svg --frames 7",
                   "ringfold plot scan.h5 -o map.png --kind map --radial-range 19.8:20.4",
                   "ringfold plot fitted.h5 -o centre.png --quantity peaks/a/center",
                   "ringfold plot scan_master.h5 -o frame.png --kind frame --poni geometry.poni --log",
                   "ringfold plot report.json -o ranks.png"},
      .run = on_root([picture](const Arguments& arguments) { return run_plot(arguments, *picture); }),
  };
}

}  // namespace ringfold::cli
