// Software's port of a RAM that holds a table twice; the low bit of an address chooses the copy. Frames read copy
// `bank`, and software has the other. At a commit the two change places, and then the stretch that was written is
// copied across, an entry every two clocks. A RAM keeps its contents through a reset, so if software has ever
// written, a reset sets off a pass at the same pace that gives both copies the declared entries.
module sluice_shadow #(
    parameter BITS = 8,  // of an entry's index
    parameter ENTRIES = 256
) (
    input  wire            aclk,
    input  wire            aresetn,
    input  wire            write_offered,  // from the clock before `writing`, so that the entry's old value is read
    input  wire            writing,
    input  wire [BITS-1:0] write_index,
    input  wire [BITS-1:0] read_index,
    input  wire            commit,
    output reg             bank,
    output reg             copying,
    output reg             restoring,      // the data to store is the declared entry, and no frame may begin
    output wire [BITS-1:0] next_index,     // the entry that is restored on the next clock
    output wire [  BITS:0] address,
    output wire            stores
);
    localparam [BITS-1:0] ZERO = 0, ONE = 1;
    localparam [31:0] LAST = ENTRIES - 1;

    reg [BITS-1:0] low, high;  // the stretch in which the copies may differ
    reg differs, has_word, was_written;
    initial {bank, copying, restoring, differs, has_word, was_written} = 6'd0;

    wire writes = aresetn && writing;
    assign address = copying ? {low, bank ^ has_word} : {write_offered ? write_index : read_index, !bank};
    assign stores = writes || has_word || restoring;
    assign next_index = !aresetn ? ZERO : has_word ? low + ONE : low;

    always @(posedge aclk) begin
        if (writes) begin
            if (!differs || write_index < low) low <= write_index;
            if (!differs || write_index > high) high <= write_index;
            {differs, was_written} <= 2'b11;
        end
        if (aresetn && commit && (differs || writes)) {bank, copying, differs} <= {!bank, 2'b10};
        has_word <= copying && !has_word;
        if (has_word) begin
            low <= low + ONE;
            if (low == high) {copying, restoring} <= 2'b00;
        end
        if (restoring) was_written <= 1'b0;
        if (!aresetn && (was_written || restoring)) begin
            {low, high} <= {ZERO, LAST[BITS-1:0]};
            {copying, restoring, differs, has_word} <= 4'b1100;
        end
    end
endmodule
