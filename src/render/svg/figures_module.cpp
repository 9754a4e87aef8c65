#include "render/svg/figures_module.hpp"

#include <cairo-pdf.h>
#include <librsvg/rsvg.h>

#include <memory>

#include <heed/error.hpp>

namespace {

cairo_status_t append_to(void* string, const unsigned char* bytes, unsigned size) {
  static_cast<std::string*>(string)->append(reinterpret_cast<const char*>(bytes), size);
  return CAIRO_STATUS_SUCCESS;
}

}  // namespace

void heed_convert_svg_1(std::string_view svg, bool png, double width, double height, std::string& bytes) {
  const std::unique_ptr<cairo_surface_t, decltype(&cairo_surface_destroy)> surface(
      png ? cairo_image_surface_create(CAIRO_FORMAT_RGB24, static_cast<int>(width), static_cast<int>(height))
          : cairo_pdf_surface_create_for_stream(append_to, &bytes, width, height),
      cairo_surface_destroy);
  const std::unique_ptr<cairo_t, decltype(&cairo_destroy)> context(cairo_create(surface.get()), cairo_destroy);
  g_autoptr(GError) fault = nullptr;
  g_autoptr(GInputStream) input = g_memory_input_stream_new_from_data(svg.data(), std::ssize(svg), nullptr);
  const std::unique_ptr<RsvgHandle, decltype(&g_object_unref)> handle(
      rsvg_handle_new_from_stream_sync(input, nullptr, RSVG_HANDLE_FLAG_UNLIMITED, nullptr, &fault), g_object_unref);
  const RsvgRectangle page{0, 0, width, height};
  if (handle == nullptr || rsvg_handle_render_document(handle.get(), context.get(), &page, &fault) == FALSE) {
    const std::string cause = fault != nullptr ? fault->message : "no reason given";
    throw heed::Error("librsvg cannot draw the figure: " + cause + "; write SVG");
  }
  cairo_status_t status = CAIRO_STATUS_SUCCESS;
  if (png) status = cairo_surface_write_to_png_stream(surface.get(), append_to, &bytes);
  cairo_surface_finish(surface.get());
  if (status == CAIRO_STATUS_SUCCESS) status = cairo_surface_status(surface.get());
  if (status != CAIRO_STATUS_SUCCESS)
    throw heed::Error(std::string("cairo cannot write the figure: ") + cairo_status_to_string(status));
}
