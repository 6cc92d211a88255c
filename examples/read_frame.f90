! Reads one frame of an array by its position. C order reverses the axes for Fortran.
!
!     gfortran -o read_frame read_frame.f90
!     ./read_frame MOUNTPOINT/as/float32/data.raw HEIGHT WIDTH FRAME
program read_frame
    use iso_fortran_env, only: int64, real32, real64
    implicit none
    character(4096) :: path
    real(real32), allocatable :: frame(:, :)
    integer :: unit

    call get_command_argument(1, path)
    allocate (frame(argument(3), argument(2)))
    open (newunit=unit, file=path, access='stream', action='read', status='old')
    read (unit, pos=1 + argument(4)*size(frame, kind=int64)*4) frame
    print '(i0)', nint(sum(real(frame, real64)), int64)
contains
    integer(int64) function argument(position)
        integer, intent(in) :: position
        character(20) :: text
        call get_command_argument(position, text)
        read (text, *) argument
    end function
end program
