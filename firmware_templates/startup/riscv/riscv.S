/* The board defines rw_trap(), with the interrupt attribute and aligned to 4 bytes. */
    .file "riscv.S" /* or the linker would record a temporary file's random name */
    .section .reset, "ax"
    .global rw_reset
    .type rw_reset, @function
rw_reset:
    csrci mstatus, 8 /* MIE: a bootloader may have left interrupts on */
    csrw mie, zero
    lui sp, %hi(rw_stack_top)
    addi sp, sp, %lo(rw_stack_top)
    lui t0, %hi(rw_trap)
    addi t0, t0, %lo(rw_trap)
    csrw mtvec, t0
    j rw_start
    .size rw_reset, . - rw_reset
