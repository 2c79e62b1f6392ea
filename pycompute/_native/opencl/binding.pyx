# Running a program on device arrays: finding its recipe, and enqueueing that in its turn.

cdef long long device_runs = 0

# Most calls use the queue of the call before, and asking about a queue takes a microsecond.
cdef object last_queue = None, last_device = None
cdef intptr_t last_lane = NO_LANE


@cython.final
cdef class DeviceBinding:
    """A program with its device arrays and its numbers, for one call or for a kernel's runs."""

    cdef readonly Program program
    cdef readonly list operands
    cdef readonly object context, queue, device
    cdef object chosen_settings
    cdef readonly Origin origin  # a kernel's own call
    cdef dict recipes  # lists of them, by `locations`, window and device
    cdef object scratch_pool  # None stands for the device's
    cdef bytes locations  # what a recipe depends on: offsets, alignments, strides and permissions
    cdef Buffer registers  # the program's, and then those of `ready`
    cdef Py_ssize_t program_bytes  # of the registers
    # What runs of one window on one queue share:
    cdef RecipeBase ready
    cdef Window window
    cdef object asked_queue, running_device, scratch
    cdef Turn turn
    cdef long long serial

    def __dealloc__(self):
        free(self.registers.data)

    @property
    def settings(self):
        hold_lock()
        return self.chosen_settings

    def __str__(self):
        return self.device.name

    cdef int place(self, Program program, list operands, const Buffer *registers) except -1:
        cdef Operand operand
        cdef int64_t *words
        cdef int slot
        self.program, self.operands = program, operands
        first = leading_array(operands)
        self.context, self.queue = first.context, first.queue
        for slot, operand in enumerate(operands):
            if operand.device_array is None:
                continue
            array = operand.device_array
            shares_queue = self.queue is not None and array.queue is self.queue
            if not shares_queue and array.context != self.context:
                raise ValueError(
                    f"{program.name(slot)} is in another OpenCL context than the first array;"
                    " all must share one"
                )
            words = <int64_t *>extend(&self.registers, 16 + 8 * operand.view.ndim)
            words[0] = operand.offset
            words[1] = <uintptr_t>operand.view.data % FIRST_ADDRESS << 1 | operand.write_only
            memcpy(words + 2, operand.view.stride, 8 * operand.view.ndim)
        self.locations = bytes_of(&self.registers)
        self.registers.used, self.program_bytes = 0, registers.used
        return append_bytes(&self.registers, registers.data, registers.used)

    def on_other_arrays(self, list operands):
        """Like this one, but with its own recipes and scratch memory."""
        hold_lock()
        cdef DeviceBinding other = DeviceBinding.__new__(DeviceBinding)
        cdef Buffer registers = Buffer(self.registers.data, self.program_bytes, 0)
        other.place(self.program, operands, &registers)
        other.device, other.origin = self.device, self.origin
        other.chosen_settings = self.chosen_settings
        other.recipes, other.scratch_pool = {}, bridge.ScratchPool(is_shared=False)
        return other

    def wrap(self, kernel):
        return bridge.as_cl_kernel(kernel)

    def change(self, settings):
        """A refusal changes nothing."""
        hold_lock()
        with device_lock:
            recipes = {}
            self.ready = None
            self.find_recipe(recipes, None, self.device, settings)
            self.chosen_settings, self.recipes = settings, recipes

    def recipe(self, Window window=None):
        hold_lock()
        with device_lock:
            self.ready = None
            return self.find_recipe(self.recipes, window, self.device, self.chosen_settings)

    cdef RecipeBase find_recipe(self, dict recipes, Window window, device, settings):
        """Adds its formula's results to the registers."""
        cdef RecipeBase recipe
        self.registers.used = self.program_bytes
        key = self.locations, window, device
        for recipe in recipes.get(key, ()):
            if recipe.formula.extend_registers(&self.registers):
                return recipe
        recipe = self.program.on_device.add_recipe(
            recipes, key, self, list_registers(&self.registers), settings
        )
        if not recipe.formula.extend_registers(&self.registers):
            raise AssertionError("a formula refuses the numbers that it was made for")
        return recipe

    cpdef checked_queue(self, queue):
        hold_lock()
        chosen = self.queue if queue is None else queue
        if chosen is None:
            raise ValueError("the arrays have no queue; use array.with_queue(q), or run(queue=q)")
        if chosen is not last_queue and not isinstance(chosen, cl.CommandQueue):
            raise TypeError(f"queue must be a pyopencl.CommandQueue; got {type(chosen).__name__}")
        if chosen is not self.queue and chosen.context != self.context:
            raise ValueError("queue is in another OpenCL context than the arrays")
        return chosen

    cdef int get_ready(self, Window window, asked_queue) except -1:
        global device_runs, last_queue, last_device, last_lane
        cdef Turn turn = Turn.__new__(Turn)
        self.ready = None
        turn.queue = queue = self.checked_queue(asked_queue)
        if queue is not last_queue:
            device, lane = bridge.device_of(self.context, queue), lane_of(queue)
            last_queue, last_device, last_lane = queue, device, lane
        turn.lane = last_lane
        self.running_device = (
            self.device if self.device is not None and queue is self.queue else last_device
        )
        list_arrays(turn, self.program, self.operands)
        device_runs += 1
        self.turn, self.serial = turn, device_runs
        self.window, self.asked_queue = window, asked_queue
        self.ready = self.find_recipe(
            self.recipes, window, self.running_device, self.chosen_settings
        )
        return 0

    cpdef run(self, Window window, queue):
        hold_lock()
        check_not_forked()
        acquire_device_lock()
        try:
            if self.ready is None or queue is not self.asked_queue or (
                window is not self.window and window != self.window
            ):
                self.get_ready(window, queue)
            return self.enqueue(self.ready)
        except cl.MemoryError as error:
            raise self.running_device.out_of_memory() from error
        finally:
            release_device_lock()

    cdef enqueue(self, RecipeBase recipe):
        cdef list waits = self.turn.begin()
        scratch = None
        if recipe.scratch_bytes:
            scratch = (self.scratch_pool or self.running_device.scratch).take(
                recipe.scratch_bytes, self.turn.lane, waits or (), self.running_device
            )
        if recipe.owner != self.serial or scratch is not self.scratch:
            recipe.owner = 0
            recipe.set_arguments(self.operands, scratch, <double *>self.registers.data)
            recipe.owner, self.scratch = self.serial, scratch
        return recipe.enqueue(self.turn, waits, scratch)


cdef int list_arrays(Turn turn, Program program, list operands) except -1:
    cdef int slot, first = program.first_output, last = first + program.output_count
    cdef Operand operand
    turn.memories, turn.lists = [], []
    for slot, operand in enumerate(operands):
        if operand.device_array is not None and not first <= slot < last:
            turn.memories.append(operand.memory_id)
            turn.lists.append(operand.device_array.events)
    turn.reads = len(turn.lists)
    for slot in range(first, last):
        operand = operands[slot]
        turn.memories.append(operand.memory_id)
        turn.lists.append(operand.device_array.events)
    return 0


cdef int run_on_device(Program program, Call call) except -1:
    cdef DeviceBinding binding = DeviceBinding.__new__(DeviceBinding)
    binding.place(program, call.listed(), &call.registers)
    binding.recipes = program.on_device.recipes_of_calls
    binding.run(None, None)
    return 0


cdef DeviceBinding bind_on_device(Program program, list operands, Call call, DeviceBinding old):
    """Compiles, so that a fault shows now and not at the first run."""
    cdef DeviceBinding binding = DeviceBinding.__new__(DeviceBinding)
    binding.place(program, operands, &call.registers)
    binding.chosen_settings = bridge.Settings() if old is None else old.chosen_settings
    if old is not None and (old.context is binding.context or old.context == binding.context):
        binding.scratch_pool = old.scratch_pool
        binding.recipes = old.recipes if old.program is program else {}
        binding.device = old.device if old.queue is binding.queue else None
    else:
        binding.scratch_pool = bridge.ScratchPool(is_shared=False)
        binding.recipes = {}
    if binding.device is None:
        binding.device = bridge.device_of(binding.context, binding.queue)
    binding.recipe()
    return binding
