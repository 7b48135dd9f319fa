// Software's port of a RAM that holds a table twice; the low bit of an address chooses the copy. Frames read copy
// `bank`, and software has the other. At a commit the two change places, and then the stretch that was written is
// copied across, an entry every two clocks. The RAM keeps its contents through a reset, and so does this.
module sluice_shadow #(
    parameter BITS = 8  // of an entry's index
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
    output wire [  BITS:0] address,
    output wire            stores
);
    localparam [BITS-1:0] ONE = 1;

    reg [BITS-1:0] low, high;  // the stretch in which the copies may differ
    reg differs, has_word;
    initial {bank, copying, differs, has_word} = 4'b0000;

    wire writes = aresetn && writing;
    assign address = copying ? {low, bank ^ has_word} : {write_offered ? write_index : read_index, !bank};
    assign stores = writes || has_word;

    always @(posedge aclk) begin
        if (writes) begin
            if (!differs || write_index < low) low <= write_index;
            if (!differs || write_index > high) high <= write_index;
            differs <= 1'b1;
        end
        if (aresetn && commit && (differs || writes)) {bank, copying, differs} <= {!bank, 2'b10};
        has_word <= copying && !has_word;
        if (has_word) begin
            low <= low + ONE;
            if (low == high) copying <= 1'b0;
        end
    end
endmodule
