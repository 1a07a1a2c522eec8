! A plucked string, fixed at both ends. Its arrays stay on the device, and its kernels share an async queue.
!
!   gfortran -O2 -g -fopenacc -foffload=disable ../../include/fortran/proflib.f90 wave.f90 -o wave
!   proflib run --device emulated -- ./wave
program wave
  use, intrinsic :: iso_fortran_env, only: real64
  use proflib
  implicit none
  integer, parameter :: n = 100000, steps = 200
  real(real64), parameter :: dt = 0.5_real64
  real(real64), allocatable :: height(:), speed(:)
  integer :: i, step

  allocate (height(n), speed(n))
  height = [(max(0.0_real64, 1 - abs(i - n/2)/50.0_real64), i=1, n)]
  speed = 0

  !$acc data copy(height) copyin(speed)
  call proflib_range_push('solve')
  do step = 1, steps
    !$acc parallel loop async(1) present(height, speed)
    do i = 2, n - 1
      speed(i) = speed(i) + dt*(height(i - 1) - 2*height(i) + height(i + 1))
    end do
    !$acc parallel loop async(1) present(height, speed)
    do i = 2, n - 1
      height(i) = height(i) + dt*speed(i)
    end do
  end do
  !$acc wait(1)
  call proflib_range_pop()
  !$acc end data

  ! The pluck has split in two, each about half as high.
  print '(a, i0, a, f4.2)', 'peak after ', steps, ' steps: ', maxval(height)
end program
