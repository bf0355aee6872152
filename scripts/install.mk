# Installing and packaging.

PREFIX ?= /usr/local
DIST := ising-$(VERSION)
DIST_FOLDER ?= .
DIST_FILES := $(wildcard *.md LICENSE) Makefile pyproject.toml .ci .clang-format .clang-tidy \
    .gitignore configs data/golden data/reference data/released docs examples include kernels scripts src tests

# Through the environment, so that a path with spaces or quotes stays one word. Not every shell
# expands the tilde in PREFIX=~/.local.
FULL_PREFIX = $(if $(filter ~%,$(firstword $(PREFIX))),$(subst \
    ~,$(HOME),$(PREFIX)),$(PREFIX))
install uninstall: export ROOT = $(DESTDIR)$(FULL_PREFIX)
install: export INSTALLED = $(FULL_PREFIX)

.PHONY: install uninstall dist
install: $(ISING_TARGET) $(SHARED_LIBRARY) ## install under PREFIX (default /usr/local), staged under DESTDIR if given
	install -D "$${ISING:-./ising}" "$$ROOT/bin/ising"
	install scripts/sweep.sh "$$ROOT/bin/ising-sweep"
	install scripts/plot.py "$$ROOT/bin/ising-plot"
	install -D -m 644 -t "$$ROOT/include" include/ising.h
	install -d "$$ROOT/lib/pkgconfig"
	install $(SHARED_LIBRARY) "$$ROOT/lib"
	ln -sf $(notdir $(SHARED_LIBRARY)) "$$ROOT/lib/libising.so"
	printf '%s\n' "prefix=$$(realpath -ms "$$INSTALLED" | sed 's/ /\\ /g')" 'Name: ising' \
	    'Description: Monte Carlo simulation of the 3D Ising model' 'Version: $(VERSION)' \
	    'Cflags: -I$${prefix}/include' 'Libs: -L$${prefix}/lib -Wl,-rpath,$${prefix}/lib -lising' \
	    >"$$ROOT/lib/pkgconfig/ising.pc"
	install -D -m 644 -t "$$ROOT/share/ising/examples" examples/*
	install -D -m 644 -t "$$ROOT/share/ising/configs" configs/*.ini
	install -D -m 644 -t "$$ROOT/share/doc/ising" $(wildcard *.md LICENSE)
	install -D -m 644 -t "$$ROOT/share/doc/ising/docs" docs/*.md
	install -D -m 644 -t "$$ROOT/share/doc/ising/docs/images" docs/images/*
	install -D -m 644 -t "$$ROOT/share/man/man1" docs/ising.1

uninstall: ## remove what `make install` put under PREFIX
	rm -f "$$ROOT"/bin/ising "$$ROOT"/bin/ising-sweep "$$ROOT"/bin/ising-plot \
	    "$$ROOT"/include/ising.h "$$ROOT"/lib/libising.so* "$$ROOT"/lib/pkgconfig/ising.pc \
	    "$$ROOT"/share/man/man1/ising.1
	rm -rf "$$ROOT"/share/ising "$$ROOT"/share/doc/ising

dist: ## pack the sources into ising-VERSION.tar.gz
	tar --create --gzip --file "$(DIST_FOLDER)/$(DIST).tar.gz" --transform 's,^,$(DIST)/,S' \
	    --sort=name --owner=0 --group=0 --numeric-owner --exclude=__pycache__ $(DIST_FILES)
