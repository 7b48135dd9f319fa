// The registers at 0x00 to 0x18: control, interrupts, hold, frames finished and error flags.
module sluice_control #(
    parameter NEEDS_START = 1,
    parameter EVENTS = 3  // 4 with checkers
) (
    input  wire        aclk,
    input  wire        aresetn,
    input  wire        writing,  // the low byte of word `write_word`
    input  wire [ 2:0] write_word,
    input  wire [ 7:0] write_data,
    input  wire        reading,
    input  wire [ 2:0] read_word,
    output reg  [31:0] read_data,
    output reg         irq,

    output reg         start,
    output reg         hold,
    output reg  [31:0] frames,
    input  wire        grant,
    input  wire        done,
    input  wire        running,
    input  wire        values_wait,
    input  wire        check_event,
    input  wire [ 7:0] faults
);
    localparam [2:0] CONTROL = 0, IRQ_MASTER = 1, IRQ_ENABLE = 2, IRQ_STATUS = 3, HOLD = 4, FRAMES = 5, ERRORS = 6;
    localparam [3:0] KNOWN = EVENTS == 4 ? 4'hf : 4'h7;

    reg auto_restart, was_done, was_ready, irq_master;
    reg [3:0] irq_enable, irq_status;
    reg [7:0] errors;
    wire idle = !running && !start;
    wire [3:0] events = {check_event, faults != 8'd0, grant, done};

    always @* begin
        case (read_word)
            CONTROL: read_data = {22'd0, irq, 1'b0, auto_restart, 3'd0, was_ready, idle, was_done, start};
            IRQ_MASTER: read_data = {31'd0, irq_master};
            IRQ_ENABLE: read_data = {28'd0, irq_enable};
            IRQ_STATUS: read_data = {28'd0, irq_status};
            HOLD: read_data = {30'd0, values_wait, hold};
            FRAMES: read_data = frames;
            ERRORS: read_data = {24'd0, errors};
            default: read_data = 32'd0;
        endcase
    end

    wire reads_control = reading && read_word == CONTROL;
    wire writes_control = writing && write_word == CONTROL;
    wire [3:0] toggled = writing && write_word == IRQ_STATUS ? write_data[3:0] : 4'd0;
    wire [7:0] cleared = writing && write_word == ERRORS ? write_data : 8'd0;

    // An event wins over an access that clears it on the same clock, so none is lost.
    always @(posedge aclk) begin
        start <= NEEDS_START != 0 && ((start && !grant) || (writes_control && write_data[0]) || (done && auto_restart));
        was_done <= done || (was_done && !reads_control);
        was_ready <= grant || (was_ready && !reads_control);
        irq_status <= ((irq_status ^ toggled) | (events & irq_enable)) & KNOWN;
        irq <= irq_master && irq_status != 4'd0;
        errors <= (errors & ~cleared) | faults;
        if (done) frames <= frames + 32'd1;
        if (writes_control) auto_restart <= write_data[7];
        if (writing && write_word == IRQ_MASTER) irq_master <= write_data[0];
        if (writing && write_word == IRQ_ENABLE) irq_enable <= write_data[3:0] & KNOWN;
        if (writing && write_word == HOLD) hold <= write_data[0];
        if (!aresetn) begin
            {start, auto_restart, was_done, was_ready, hold} <= 5'd0;
            {irq, irq_master, irq_enable, irq_status} <= 10'd0;
            frames <= 32'd0;
            errors <= 8'd0;
        end
    end
endmodule
