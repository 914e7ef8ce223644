pkg_check_modules(NCURSES REQUIRED IMPORTED_TARGET ncursesw)
usbeth_module(top USES usbeth::observe PRIVATE usbeth::control PkgConfig::NCURSES)
