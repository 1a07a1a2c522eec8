program ranges
  use proflib
  implicit none
  character(16) :: name
  integer :: step

  call proflib_range_pop()
  call proflib_range_push('solve') ! line: solve
  do step = 0, 1
    write (name, '(a, i0)') 'step ', step
    call proflib_range_push(name)
    !$acc parallel
    !$acc end parallel
    call proflib_range_pop()
  end do
  call proflib_range_pop()
  print '(a)', 'ok'
end program
