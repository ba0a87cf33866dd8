# Chooses a slot and starts it, on the Pi 3, 4 and Zero 2 W and on QEMU's virt.
# No update replaces this script, so it decides nothing: it counts starts and follows the
# plan that the running release left on the card. docs/firmware/releases.md describes the sectors.

# The kernel is too big for U-Boot's own addresses.
if test ${devtype} = mmc; then
	setenv kernel_addr_r 0x00200000
	setenv slot_script 0x04f00000
	setenv fdt_addr_r 0x05000000
	setenv ramdisk_addr_r 0x05100000
	setenv kernel_comp_addr_r 0x0a000000
	setenv slot_console ttyS1,115200
else
	setenv slot_script 0x40300000
	setenv kernel_comp_addr_r 0x4a000000
	setenv slot_console ttyAMA0
fi
setenv kernel_comp_size 0x02000000
setenv scratch ${ramdisk_addr_r}
${devtype} dev ${devnum}

# The record, from the first copy that is whole. A new card has none.
setenv round 0
setenv home 2
setenv trial 0
setenv plan 2 2
if ${devtype} read ${scratch} 0x800 0x40 && env import -c ${scratch} 0x8000 round home trial plan; then
	echo "unseenet: first record"
elif ${devtype} read ${scratch} 0x1000 0x40 && env import -c ${scratch} 0x8000 round home trial plan; then
	echo "unseenet: second record"
fi

# The tally: an n, and an x for each start in this round.
setenv counted none
${devtype} read ${scratch} 0x1800 1 && env import -c ${scratch} 0x200 counted starts
if test "${counted}" != "${round}"; then
	setenv starts n
fi

# Past the plan's end it goes on from the second place, since the first may be a trial's.
setenv pick none
setenv place n
setenv second ${home}
for entry in ${plan}; do
	if test "${place}" = "${starts}"; then
		setenv pick ${entry}
	fi
	if test "${place}" = nx; then
		setenv second ${entry}
	fi
	setenv place ${place}x
done
if test "${pick}" = none; then
	setenv pick ${second}
	setenv starts nx
fi
if test "${starts}" != n; then
	setenv trial 0
fi

# A trial that cannot be counted could never end, so it does not begin.
setenv counted ${round}
setenv starts ${starts}x
setenv tried 0
if env export -c -s 0x200 ${scratch} counted starts && ${devtype} write ${scratch} 0x1800 1; then
	if test "${trial}" != 0; then
		setenv pick ${trial}
		setenv tried ${trial}
	fi
fi

# A slot that is being written has no file system, and so loads nothing.
for part in ${pick} ${home} 2 3; do
	setenv slot_from ${devtype} ${devnum}:${part}
	setenv slot_args unseenet.slot=${part}
	if test "${part}" = "${tried}"; then
		setenv slot_args ${slot_args} unseenet.trial=1
	fi
	setenv tried 0
	setenv bootargs console=${slot_console} quiet panic=3 cma=16M ${slot_args}
	echo "unseenet: trying ${slot_args}"

	# A slot's own script may change bootargs and the addresses, or start the slot itself.
	if test -e ${slot_from} slot.scr; then
		load ${slot_from} ${slot_script} slot.scr && source ${slot_script}
	fi

	setenv slot_fdt ${fdtcontroladdr}
	if test ${devtype} = mmc; then
		load ${slot_from} ${fdt_addr_r} ${fdtfile} && setenv slot_fdt ${fdt_addr_r}
	fi
	if load ${slot_from} ${kernel_addr_r} Image.gz && load ${slot_from} ${ramdisk_addr_r} initrd; then
		booti ${kernel_addr_r} ${ramdisk_addr_r}:${filesize} ${slot_fdt}
	fi
done
reset
