#include "top/screen.hpp"

#include <langinfo.h>

#include <algorithm>
#include <clocale>
#include <cstdio>
#include <memory>

#include "host/process.hpp"
#include "top/view.hpp"
#include "usbeth/log.hpp"

#define NCURSES_NOMACROS
#include <curses.h>

namespace usbeth::top {
namespace {

void end_screen(SCREEN* screen) {
  ::endwin();
  ::delscreen(screen);
}

void paint_screen(const std::deque<Reading>& history) {
  const Canvas canvas{static_cast<std::size_t>(COLS), static_cast<std::size_t>(LINES),
                      std::string_view(::nl_langinfo(CODESET)) == "UTF-8"};
  ::erase();
  int row = 0;
  // Inserting cuts a line at the edge, where adding would wrap it.
  for (const std::string& line : draw(history, canvas)) ::mvinsstr(row++, 0, line.c_str());
  ::refresh();
}

}  // namespace

bool show_on_screen(Sampler& sampler, double interval, std::optional<unsigned> count) {
  constexpr std::size_t longest_history = 500;
  std::setlocale(LC_CTYPE, "");
  const std::unique_ptr<SCREEN, void (*)(SCREEN*)> screen(::newterm(nullptr, stdout, stdin),
                                                          end_screen);
  if (!screen) {
    log::info("terminfo does not describe this terminal (TERM), so top prints lines");
    return false;
  }
  ::cbreak();
  ::noecho();
  ::curs_set(0);
  ::nodelay(stdscr, true);

  std::deque<Reading> history;
  // The first comes sooner, so that the screen is not blank.
  double due = host::now() + std::min(interval, 0.3);
  for (unsigned taken = 0; taken != count;) {
    host::pause(std::clamp(due - host::now(), 0.0, 0.1));
    const int key = ::getch();
    if (key == 'q' || key == 'Q') break;
    if (host::now() >= due) {
      due = host::now() + interval;
      if (history.size() == longest_history) history.pop_front();
      history.push_back(sampler.next());
      ++taken;
    } else if (key != KEY_RESIZE || history.empty()) {
      continue;
    }
    paint_screen(history);
  }
  return true;
}

}  // namespace usbeth::top
