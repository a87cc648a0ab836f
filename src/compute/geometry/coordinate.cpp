#include "compute/geometry/coordinate.hpp"

#include <algorithm>

#include "compute/geometry/portable_math.hpp"
#include "compute/simd/targets.hpp"

namespace ringfold::geometry {
namespace {

struct Vector {
  double x;
  double y;
  double z;
};

template <class Function>
void at_each(const Points& points, std::vector<double>& values, Function function) {
  const std::size_t count = points.x.size();
  values.resize(count);
  const double* x = points.x.data();
  const double* y = points.y.data();
  const double* z = points.z.data();
  double* out = values.data();
  simd::vectorised([=] {
    for (std::size_t i = 0; i < count; ++i) out[i] = function(Vector{x[i], y[i], z[i]});
  });
}

/// The sine of half the angle between the beam and a point that lies sqrt(off_axis2) from it.
inline double sine_of_half(double off_axis2, double z) {
  const double path = std::sqrt(off_axis2 + z * z);
  // 1 - cos would cancel near the beam, and 1 + cos opposite to it.
  const double above = z > 0 ? off_axis2 : path - z;
  const double below = z > 0 ? 2 * path * (path + z) : 2 * path;
  return std::sqrt(above / below);
}

/// The quantities that are a function of q alone.
void from_q(Quantity quantity, std::vector<double>& values) {
  const auto apply = [&values](auto function) {
    for (double& value : values) value = static_cast<double>(function(value));
  };
  switch (quantity) {
    case Quantity::d_spacing:
      return apply([](double q) { return 2e-9 * pi / q; });
    case Quantity::d_star_squared:
      return apply([](double q) { return q * q / (4 * pi * pi); });
    case Quantity::log10_q_m:
      return apply([](long double q) { return std::log10(q * 1e9L); });
    case Quantity::log_q_nm:
      return apply([](long double q) { return std::log(q); });
    case Quantity::log1p_q_nm:
      return apply([](long double q) { return std::log1p(q); });
    case Quantity::log1p_q_angstrom:
      return apply([](long double q) { return std::log1p(q / 10); });
    case Quantity::arcsinh_q_nm:
      return apply([](long double q) { return std::asinh(q); });
    case Quantity::arcsinh_q_angstrom:
      return apply([](long double q) { return std::asinh(q / 10); });
    default:
      return;
  }
}

class SampleFrame {
 public:
  SampleFrame(const Sample& sample, double wavenumber)
      : wavenumber_(wavenumber),
        cos_incidence_(portable_cos(sample.incidence_rad)),
        sin_incidence_(portable_sin(sample.incidence_rad)),
        cos_tilt_(portable_cos(sample.tilt_rad)),
        sin_tilt_(portable_sin(sample.tilt_rad)),
        swaps_(sample.orientation > 4),
        sign_x_(is_among(sample.orientation, {2, 3, 5, 6}) ? -1 : 1),
        sign_y_(is_among(sample.orientation, {3, 4, 5, 8}) ? -1 : 1) {}

  Vector upright(Vector point) const {
    return {sign_x_ * (swaps_ ? point.y : point.x), sign_y_ * (swaps_ ? point.x : point.y), point.z};
  }

  /// The scattering vector, with y along the sample's normal.
  Vector q(Vector point) const {
    const Vector p = upright(point);
    const double path = std::sqrt(p.x * p.x + p.y * p.y + p.z * p.z);
    const Vector lab{wavenumber_ * (p.x / path), wavenumber_ * (p.y / path), wavenumber_ * (p.z / path - 1)};
    const double up = lab.y * cos_incidence_ - lab.z * sin_incidence_;
    return {lab.x * cos_tilt_ + up * sin_tilt_, up * cos_tilt_ - lab.x * sin_tilt_,
            lab.z * cos_incidence_ + lab.y * sin_incidence_};
  }

  /// The scattered ray for the exit angles, which pyFAI turns the other way than it does q.
  Vector ray(Vector point) const {
    const Vector p = upright(point);
    const double up = p.y * cos_incidence_ + p.z * sin_incidence_;
    return {p.x * cos_tilt_ - up * sin_tilt_, p.x * sin_tilt_ + up * cos_tilt_,
            p.z * cos_incidence_ - p.y * sin_incidence_};
  }

 private:
  static bool is_among(int orientation, std::array<int, 4> set) {
    return std::find(set.begin(), set.end(), orientation) != set.end();
  }

  double wavenumber_;
  double cos_incidence_;
  double sin_incidence_;
  double cos_tilt_;
  double sin_tilt_;
  bool swaps_;
  double sign_x_;
  double sign_y_;
};

inline double in_plane(Vector q) { return (q.x > 0 ? 1 : -1) * std::sqrt(q.x * q.x + q.z * q.z); }
inline double elevation(Vector ray) {
  return portable_atan2(ray.y, std::sqrt(ray.x * ray.x + ray.z * ray.z));
}
inline double bearing(Vector ray) { return portable_atan2(ray.x, ray.z); }

void in_sample_frame(Quantity quantity, const SampleFrame& frame, const Points& points,
                     std::vector<double>& values) {
  switch (quantity) {
    case Quantity::q_in_plane:
      return at_each(points, values, [frame](Vector p) { return in_plane(frame.q(p)); });
    case Quantity::q_horizontal:
      return at_each(points, values, [frame](Vector p) { return frame.q(p).x; });
    case Quantity::q_beam:
      return at_each(points, values, [frame](Vector p) { return frame.q(p).z; });
    case Quantity::chi_grazing:
      return at_each(points, values, [frame](Vector p) {
        const Vector q = frame.q(p);
        return portable_atan2(in_plane(q), q.y);
      });
    case Quantity::scattering_angle_vertical:
      return at_each(points, values, [frame](Vector p) { return elevation(frame.upright(p)); });
    case Quantity::scattering_angle_horizontal:
      return at_each(points, values, [frame](Vector p) { return bearing(frame.upright(p)); });
    case Quantity::exit_angle_vertical:
      return at_each(points, values, [frame](Vector p) { return elevation(frame.ray(p)); });
    case Quantity::exit_angle_horizontal:
      return at_each(points, values, [frame](Vector p) { return bearing(frame.ray(p)); });
    default:
      return at_each(points, values, [frame](Vector p) { return frame.q(p).y; });
  }
}

void in_laboratory(Quantity quantity, double wavenumber, const Points& points, std::vector<double>& values) {
  const auto along = [wavenumber](double offset, double z) {
    return std::copysign(2 * wavenumber * sine_of_half(offset * offset, z), offset);
  };
  switch (quantity) {
    case Quantity::two_theta:
      return at_each(points, values,
                     [](Vector p) { return portable_atan2(std::sqrt(p.x * p.x + p.y * p.y), p.z); });
    case Quantity::radius:
      return at_each(points, values, [](Vector p) { return std::sqrt(p.x * p.x + p.y * p.y); });
    case Quantity::chi:
      return at_each(points, values, [](Vector p) { return portable_atan2(p.y, p.x); });
    case Quantity::qx:
      return at_each(points, values, [along](Vector p) { return along(p.x, p.z); });
    case Quantity::qy:
      return at_each(points, values, [along](Vector p) { return along(p.y, p.z); });
    default:
      at_each(points, values,
              [wavenumber](Vector p) { return 2 * wavenumber * sine_of_half(p.x * p.x + p.y * p.y, p.z); });
      from_q(quantity, values);
  }
}

}  // namespace

void evaluate(const Coordinate& coordinate, double wavelength_m, const Points& points,
              std::vector<double>& values) {
  const double wavenumber = wavelength_m > 0 ? 2e-9 * pi / wavelength_m : 0;
  if (needs_sample(coordinate.quantity) && coordinate.quantity != Quantity::q_total) {
    in_sample_frame(coordinate.quantity, SampleFrame(coordinate.sample, wavenumber), points, values);
  } else {
    in_laboratory(coordinate.quantity, wavenumber, points, values);
  }
  if (coordinate.cut_at_zero) {
    for (double& value : values) value += value < 0 ? 2 * pi : 0;
  }
}

void polarization(double factor, double offset_rad, const Points& points, std::vector<double>& values) {
  // (1 + cos^2(2 theta) - factor cos(2 (chi + offset)) sin^2(2 theta)) / 2, without the angles.
  const double cosine = factor * portable_cos(2 * offset_rad);
  const double sine = factor * portable_sin(2 * offset_rad);
  at_each(points, values, [cosine, sine](Vector p) {
    const double polarized = cosine * (p.x * p.x - p.y * p.y) - sine * 2 * p.x * p.y;
    return 0.5 * (1 + (p.z * p.z - polarized) / (p.x * p.x + p.y * p.y + p.z * p.z));
  });
}

}  // namespace ringfold::geometry
