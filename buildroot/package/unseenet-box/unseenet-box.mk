################################################################################
#
# unseenet-box
#
################################################################################

UNSEENET_BOX_SITE = $(BR2_EXTERNAL_UNSEENET_PATH)/..
UNSEENET_BOX_SITE_METHOD = local
# Two of these hold a running box's keys.
UNSEENET_BOX_OVERRIDE_SRCDIR_RSYNC_EXCLUSIONS = \
	--exclude /.cache --exclude /dist --exclude /node-data --exclude /demo
UNSEENET_BOX_DEPENDENCIES = host-go host-xz

# Buildroot fetches Go's modules only for a source that it downloads.
define UNSEENET_BOX_CONFIGURE_CMDS
	cd $(@D) && $(HOST_GO_HOST_ENV) GOPROXY=direct $(GO_BIN) mod vendor -modcacherw
endef

# The second program is the one behind `make image`. post-image.sh runs it.
define UNSEENET_BOX_BUILD_CMDS
	cd $(@D) && $(HOST_GO_TARGET_ENV) CGO_ENABLED=0 $(GO_BIN) build \
		-trimpath -buildvcs=false -ldflags '-s -w' -o bin/unseenet-box ./cmd/unseenet-box
	cd $(@D) && $(HOST_GO_HOST_ENV) CGO_ENABLED=0 $(GO_BIN) build \
		-buildvcs=false -o bin/image ./image
endef

define UNSEENET_BOX_INSTALL_TARGET_CMDS
	$(INSTALL) -D -m 0755 $(@D)/bin/unseenet-box $(TARGET_DIR)/usr/bin/unseenet-box
endef

# The kernel's drivers are those of the image's own list.
UNSEENET_BOX_LINUX_OPTIONS = $(sort $(shell \
	awk '/^[a-z]/ { print $$2 }' $(UNSEENET_BOX_SITE)/image/recipe/modules.txt))

define UNSEENET_BOX_LINUX_CONFIG_FIXUPS
	$(foreach option,$(UNSEENET_BOX_LINUX_OPTIONS), \
		$(call KCONFIG_ENABLE_OPT,CONFIG_$(option))
	)
endef

$(eval $(generic-package))
