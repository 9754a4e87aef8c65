#include "commands/attend_output.hpp"

#include <fmt/core.h>

#include <algorithm>

#include <heed/error.hpp>

#include "options/inspect_options.hpp"
#include "support/printable.hpp"
#include "support/words.hpp"

namespace heed::cli {
namespace {

/// Of the formats that are held in memory until the end.
constexpr std::size_t most_mebibytes = 1024;

}  // namespace

std::string attend_format(const Arguments& arguments) {
  return output_format(arguments, {"json", "html", "svg", "png", "pdf", "safetensors"});
}

AttendOutput::AttendOutput(const Arguments& arguments, AttendRequest request)
    : format_(attend_format(arguments)),
      request_(std::move(request)),
      destination_(arguments),
      style_{terminal_width(), colours_for(arguments, is_terminal()), arguments.has("numbers")},
      sheet_({arguments.optional_text("theme") == "dark", arguments.text("view") == "lines"}),
      page_(arguments.text("view") == "lines",
            arguments.has("theme") ? std::optional(arguments.text("theme") == "dark") : std::nullopt) {
  if (format_ == "safetensors" ? destination_.path().empty() : (format_ == "png" || format_ == "pdf") && is_terminal())
    throw UsageError(fmt::format("--format {} needs --output FILE", format_));
}

inspect::HeadRanking AttendOutput::rank(const AttentionMaps& maps,
                                        const std::pair<std::string, std::string>& link) const {
  // Of several kinds it takes the first that has both words: cross-attention, then the encoder's, then the decoder's.
  for (const bool or_token : {false, true}) {
    const auto has = [&](const inspect::AttendedTokens& tokens, const std::string& text, const std::string& word) {
      return !inspect::occurrences(tokens, text, word.substr(0, std::max<std::size_t>(word.rfind('#'), 1)), or_token)
                  .empty();
    };
    for (const AttentionKind kind : {AttentionKind::cross, AttentionKind::encoder, AttentionKind::decoder}) {
      if (request_.kinds.size() == 1) break;
      const inspect::AttentionView view = inspect::make_view(maps, kind, request_.view);
      if (has(view.queries, view.query_text, link.first) && has(view.keys, view.key_text, link.second))
        return inspect::rank_heads(view, link.first, link.second, request_.selection.layer);
    }
  }
  if (request_.kinds.size() > 1 && maps.source_text.find(link.first) != std::string::npos &&
      maps.target_text.find(link.second) != std::string::npos)
    throw UsageError("the translation attends to the source, and not the other way round; swap --from and --to");
  return inspect::rank_heads(inspect::make_view(maps, request_.kinds.back(), request_.view), link.first, link.second,
                             request_.selection.layer);
}

void AttendOutput::draw(const AttentionMaps& maps, const std::optional<inspect::HeadRanking>& ranking) {
  const bool one_stack = inspect::has_one_stack(maps);
  std::string text = sentences_ > 0 ? "\n" : "";
  text += one_stack ? inspect::draw_text(maps.source_text, style_)
                    : inspect::draw_sentences(maps.source_text, maps.target_text, style_);
  if (ranking) text += "\n" + inspect::draw_ranking(*ranking, style_);
  for (const AttentionKind kind : ranking ? std::vector{ranking->heads.front().id.kind} : request_.kinds) {
    const inspect::AttentionView view = inspect::make_view(maps, kind, request_.view);
    const inspect::Figure figure =
        ranking ? inspect::make_figure(view, *ranking) : inspect::make_figure(view, request_.selection);
    if (format_ == "text") {
      text += "\n" + inspect::draw_figure(figure, style_);
    } else {
      sheet_.add(figure, one_stack ? maps.source_text : maps.source_text + " → " + maps.target_text);
    }
  }
  if (format_ == "text") destination_.write(text);
}

void AttendOutput::add(const AttentionMaps& maps, inspect::PageExtras extras) {
  const bool is_data = format_ == "json" || format_ == "safetensors";
  // Data keeps one entry for each line of the input; a picture of a blank line would show nothing.
  if (!is_data && is_blank(maps.source_text)) return;
  if (request_.link && !is_blank(maps.source_text)) extras.ranking = rank(maps, *request_.link);
  if (format_ == "json") {
    destination_.write(inspect::attention_json(maps, request_.kinds, request_.view, extras.ranking));
  } else if (format_ == "safetensors") {
    tensors_.add(maps, request_.kinds, request_.view);
  } else if (format_ == "html") {
    page_.add(maps, request_.kinds, request_.view, request_.selection, extras);
  } else {
    draw(maps, extras.ranking);
  }
  ++sentences_;
  if (sheet_.bytes() + page_.bytes() + tensors_.bytes() > most_mebibytes << 20) {
    throw Error(fmt::format(
        "the output would pass the limit of {} MiB; give fewer sentences or one --kind, or use --format json",
        most_mebibytes));
  }
}

void AttendOutput::add_error(const std::string& record) {
  if (format_ == "json") destination_.write(record);
  tensors_.skip();
}

void AttendOutput::finish() {
  if (sentences_ == 0 && format_ != "json")
    throw Error("there is no sentence to show; pass TEXT, --input or lines on stdin");
  if (format_ == "safetensors") return tensors_.write(destination_.path());
  if (is_picture(format_)) destination_.write(sheet_.file(format_));
  if (format_ == "html") destination_.write(page_.document());
  destination_.commit();
}

}  // namespace heed::cli
