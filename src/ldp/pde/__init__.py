"""The mean exit time from the backward equation, in one and two dimensions."""
