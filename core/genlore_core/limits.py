"""The stated limits on input. Each is far above real use, and input past it is refused."""

MAX_SPEC_BYTES = 2_000_000
MAX_SPEC_VALUES = 500_000  # with aliases expanded
MAX_SPEC_DEPTH = 30
MAX_OVERRIDES = 1_000
MAX_FILE_NAME_LENGTH = 255
MAX_TERMS = 200
MAX_FORMULA_LENGTH = 10_000
MAX_FORMULA_DEPTH = 100  # with `let` names expanded

MAX_MESSAGE_BYTES = 64 << 20
MAX_BUFFERED_BYTES = 2 << 30  # of all requests and uploads in progress
MAX_UPLOAD_BYTES = 1 << 30
MAX_UNPACKED_BYTES = 1 << 30  # of a workbook or a gzip file
MAX_ROWS = 20_000_000
MAX_COLUMNS = 10_000
MAX_CELLS = 300_000_000

MAX_POPULATION = 10_000
MAX_POPULATION_BYTES = 1 << 30
MAX_OBJECTIVES = 20
MAX_FRONT_SIZE = 1_000
MAX_FRONT_VALUES = 5_000_000  # vector positions or memberships, over all solutions of a front
MAX_RUN_SECONDS = 86_400
MAX_THREADS = 256
