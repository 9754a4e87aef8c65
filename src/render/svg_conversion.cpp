// PNG and PDF, from our SVG.
#include <fmt/core.h>

#include <memory>

#include "render/svg.hpp"
#include "support/shared_library.hpp"

namespace heed::inspect {
namespace {

/// Declared here, so that building needs neither library's headers. Cairo and GObject come with librsvg.
struct Rsvg : SharedLibrary {
  struct Rectangle {
    double x, y, width, height;
  };
  struct Fault {
    std::uint32_t domain;
    int code;
    const char* message;
  };
  using Write = int(void* to, const char* bytes, unsigned size);
  using Owned = std::unique_ptr<void, void (*)(void*)>;

  Rsvg() : SharedLibrary({"librsvg-2.so.2", "librsvg-2.2.dylib"}, "Writing PNG or PDF") {}

  template <class Result, class... Arguments>
  Result call(const char* name, Arguments... arguments) const {
    return find<Result(Arguments...)>(name)(arguments...);
  }
  Owned own(void* object, const char* destructor) const { return {object, find<void(void*)>(destructor)}; }
};

int append_to(void* string, const char* bytes, unsigned size) {
  static_cast<std::string*>(string)->append(bytes, size);
  return 0;
}

}  // namespace

std::string SvgSheet::file(std::string_view format) const {
  std::string svg = document();
  if (format == "svg") return svg;
  // Points, or pixels at 288 an inch, or fewer for a large figure.
  const bool png = format == "png";
  const double scale =
      png ? std::min({3.0, 32000 / std::max(width_, height_), std::sqrt(64e6 / width_ / height_)}) : 0.75;
  if (scale < 0.75) throw Error("the figure is too large for PNG; show less, or write SVG or PDF");
  const Rsvg::Rectangle page{0, 0, std::ceil(width_ * scale), std::ceil(height_ * scale)};

  const Rsvg library;
  constexpr int unlimited = 1, rgb24 = 1;
  Rsvg::Write* const write = append_to;
  std::string bytes;
  void* const to = &bytes;
  const auto handle = library.own(library.call<void*>("rsvg_handle_new_with_flags", unlimited), "g_object_unref");
  const auto surface =
      library.own(png ? library.call<void*>("cairo_image_surface_create", rgb24, static_cast<int>(page.width),
                                            static_cast<int>(page.height))
                      : library.call<void*>("cairo_pdf_surface_create_for_stream", write, to, page.width, page.height),
                  "cairo_surface_destroy");
  const auto context = library.own(library.call<void*>("cairo_create", surface.get()), "cairo_destroy");
  Rsvg::Fault* fault = nullptr;
  if (library.call<int>("rsvg_handle_write", handle.get(), svg.data(), svg.size(), &fault) == 0 ||
      library.call<int>("rsvg_handle_close", handle.get(), &fault) == 0 ||
      library.call<int>("rsvg_handle_render_document", handle.get(), context.get(), &page, &fault) == 0) {
    const auto freed = library.own(fault, "g_error_free");
    throw Error(fmt::format("librsvg cannot draw the figure: {}; write SVG",
                            fault != nullptr ? fault->message : "no reason given"));
  }
  int status = png ? library.call<int>("cairo_surface_write_to_png_stream", surface.get(), write, to) : 0;
  library.call<void>("cairo_surface_finish", surface.get());
  if (status == 0) status = library.call<int>("cairo_surface_status", surface.get());
  if (status != 0)
    throw Error(
        fmt::format("cairo cannot write the figure: {}", library.call<const char*>("cairo_status_to_string", status)));
  return bytes;
}

}  // namespace heed::inspect
