include $(sort $(wildcard $(BR2_EXTERNAL_UNSEENET_PATH)/package/*/*.mk))
